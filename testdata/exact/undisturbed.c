/* Checks that the program's own world is as it would be without a profiler.
 * It must pass both with and without one. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/select.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "../include/burn.h"
#include "../include/tally.h"

#define WORLD MPI_COMM_WORLD
#define FAILS(function, ...) (tally(#function, 1, 0, 0), class_of(function(__VA_ARGS__)))

static volatile sig_atomic_t profiling_ticks, children_ended;

static void count_signal(int number)
{
    if (number == SIGPROF)
        profiling_ticks++;
    else
        children_ended++;
}

static int class_of(int code)
{
    int class;
    CALL(MPI_Error_class, code, &class);
    return class;
}

static void errors_return(void)
{
    int data[8] = {0};
    MPI_Comm comm;
    MPI_Request r[2];
    MPI_Status statuses[2];
    /* Errors stay fatal on every other communicator, so a query of ours would abort. */
    CALL(MPI_Comm_dup, WORLD, &comm);
    CALL(MPI_Comm_set_errhandler, comm, MPI_ERRORS_RETURN);
    REQUIRE(FAILS(MPI_Send, data, 1, MPI_INT, size + 5, 0, comm) == MPI_ERR_RANK);
    REQUIRE(FAILS(MPI_Send, data, 1, MPI_DATATYPE_NULL, 0, 0, comm) == MPI_ERR_TYPE);
    REQUIRE(FAILS(MPI_Irecv, data, -1, MPI_INT, 0, 0, comm, &r[0]) == MPI_ERR_COUNT);
    REQUIRE(FAILS(MPI_Bcast, data, 1, MPI_INT, size, comm) == MPI_ERR_ROOT);

    /* One receive of two is too small. The other's bytes still count. */
    int peer = 1 - rank;
    CALL(MPI_Comm_set_errhandler, WORLD, MPI_ERRORS_RETURN);
    MOVE(0, 8, MPI_Irecv, data, 2, MPI_INT, peer, 0, comm, &r[0]);
    CALL(MPI_Irecv, data + 2, 1, MPI_INT, peer, 1, comm, &r[1]);
    MOVE(8, 0, MPI_Ssend, data + 4, 2, MPI_INT, peer, 0, comm);
    MOVE(16, 0, MPI_Send, data + 4, 4, MPI_INT, peer, 1, comm);
    REQUIRE(FAILS(MPI_Waitall, 2, r, statuses) == MPI_ERR_IN_STATUS);
    REQUIRE(statuses[0].MPI_ERROR == MPI_SUCCESS);
    REQUIRE(class_of(statuses[1].MPI_ERROR) == MPI_ERR_TRUNCATE);
    CALL(MPI_Comm_set_errhandler, WORLD, MPI_ERRORS_ARE_FATAL);
}

static void keeps_errno_and_status(void)
{
    MPI_Status status = {.MPI_ERROR = 12345};
    int data = 0;
    tally("MPI_Send", 1, 0, 0);
    errno = EDOM;
    MPI_Send(&data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    REQUIRE(errno == EDOM);
    CALL(MPI_Recv, &data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    REQUIRE(status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == MPI_ANY_TAG);
    CALL(MPI_Pcontrol, 1, "region");
    CALL(MPI_Pcontrol, 0);
}

static void blocks_undisturbed(void)
{
    for (int i = 0; i < 25; i++) {
        BURN(0.004);
        REQUIRE(poll(NULL, 0, 1) == 0);
        REQUIRE(select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = 1000}) == 0);
        REQUIRE(nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL) == 0);
    }
}

static void own_timer(void)
{
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    BURN(0.05);
    REQUIRE(profiling_ticks == 0);
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_usec = 20000}, NULL);
    BURN(0.15);
    REQUIRE(profiling_ticks == 1);
}

static void children(void)
{
    int status, ignored;
    pid_t child = fork();
    if (child == 0) {
        MPI_Comm_rank(WORLD, &ignored); /* not the parent's call */
        BURN(0.02);
        _exit(7);
    }
    REQUIRE(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    while (children_ended < 1) /* one of MPI's threads may take the signal */
        ;
    status = system("exec sh -c 'exit 3'");
    REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == 3);
}

int main(void)
{
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = count_signal, .sa_flags = SA_RESTART},
              NULL);
    REQUIRE(waitpid(-1, NULL, WNOHANG | __WALL) == -1 && errno == ECHILD);
    start();
    REQUIRE(size == 2);
    REQUIRE(children_ended == 0);
    errors_return();
    keeps_errno_and_status();
    blocks_undisturbed();
    own_timer();
    children();
    return finish();
}
