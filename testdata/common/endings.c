/* Makes 100 calls, then lets rank 1 end as its argument says, 0.3 s after the
 * others have entered a receive that never completes. */
#include <signal.h>
#include <sys/resource.h>

#include "../include/tally.h"

int main(int argc, char **argv)
{
    const char *how = argc > 1 ? argv[1] : "finalize";
    double value = 1;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    start();
    for (int i = 0; i < 100; i++)
        MOVE(8, 8, MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    write_tallies();
    announce(rank);

    if (!strcmp(how, "at-once")) /* a file that is written after finalize renews the record */
        return MPI_Finalize();
    if (!strcmp(how, "gate"))
        while (access("go", F_OK) != 0)
            usleep(10000);
    if (!strcmp(how, "close"))
        for (int fd = 100; fd < 1024; fd++)
            close(fd);
    if (!strcmp(how, "finalize") || !strcmp(how, "gate") || !strcmp(how, "close"))
        return finish();

    if (rank != 1 || !strcmp(how, "hang"))
        MPI_Recv(&value, 1, MPI_DOUBLE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    await_spinning(0);
    usleep(300000);
    if (!strcmp(how, "abort"))
        MPI_Abort(MPI_COMM_WORLD, 7);
    if (!strcmp(how, "exec"))
        execlp("false", "false", (char *)NULL);
    if (strcmp(how, "exit") != 0)
        raise(!strcmp(how, "crash") ? SIGSEGV : SIGKILL);
    return 3;
}
