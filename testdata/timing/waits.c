/* Each kind of waiting, on 2 ranks and in a region of its own. Rank 1 is 0.15 s
 * late in each. Rank 0 writes to "waits" by how much, as rank 1 measured it. */
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include "../include/burn.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE
enum { LARGE = 1 << 20, HUGE = 1 << 26 };

static int rank, value, other, flag;
static char buffer[HUGE];
static double lateness;
static MPI_Request request;
static MPI_Win window;
static MPI_Group partner;

/* Returns true on rank 1, after its delay. */
static int late(void)
{
    double start = MPI_Wtime();
    if (rank == 1)
        usleep(150000);
    lateness = MPI_Wtime() - start;
    return rank;
}

static void send(int tag)
{
    MPI_Send(&value, 1, MPI_INT, 1 - rank, tag, WORLD);
}

static void receive(int tag)
{
    MPI_Recv(&value, 1, MPI_INT, 1 - rank, tag, WORLD, NO_STATUS);
}

/* Returns true on rank 0, which then has a receive pending. */
static int posted(void)
{
    if (late())
        send(0);
    else
        MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    return !rank;
}

static void barrier(void)
{
    late();
    MPI_Barrier(WORLD);
}

static void split(void)
{
    MPI_Comm comm;
    late();
    MPI_Comm_split(WORLD, 0, 0, &comm);
    MPI_Comm_free(&comm);
}

static void bcast(void)
{
    late();
    MPI_Bcast(&value, 1, MPI_INT, 1, WORLD);
}

static void reduce(void)
{
    late();
    MPI_Reduce(&value, &other, 1, MPI_INT, MPI_SUM, 0, WORLD);
}

static void recv(void)
{
    (late() ? send : receive)(0);
}

static void tags_in_another_order(void)
{
    if (late()) {
        send(1);
        send(2);
    } else {
        receive(2);
        receive(1);
    }
}

static void probe(void)
{
    if (!late())
        MPI_Probe(MPI_ANY_SOURCE, 0, WORLD, NO_STATUS);
    (rank ? send : receive)(0);
}

static void ssend(void)
{
    if (late())
        receive(0);
    else
        MPI_Ssend(&value, 1, MPI_INT, 1, 0, WORLD);
}

static void large_isend(void)
{
    if (late()) {
        MPI_Recv(buffer, LARGE, MPI_BYTE, 0, 0, WORLD, NO_STATUS);
    } else {
        MPI_Isend(buffer, LARGE, MPI_BYTE, 1, 0, WORLD, &request);
        MPI_Wait(&request, NO_STATUS);
    }
}

/* Rank 0's send is over before rank 1 comes to its wait. */
static void exchange(void)
{
    late();
    MPI_Irecv(buffer, LARGE, MPI_BYTE, 1 - rank, 0, WORLD, &request);
    MPI_Send(buffer + HUGE / 2, rank ? LARGE : LARGE / 8, MPI_BYTE, 1 - rank, 0, WORLD);
    MPI_Wait(&request, NO_STATUS);
}

static void irecv(void)
{
    if (posted())
        MPI_Wait(&request, NO_STATUS);
}

static void ibarrier(void)
{
    late();
    MPI_Ibarrier(WORLD, &request);
    MPI_Wait(&request, NO_STATUS);
}

static void persistent(void)
{
    if (rank)
        MPI_Send_init(&value, 1, MPI_INT, 0, 0, WORLD, &request);
    else
        MPI_Recv_init(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    late();
    MPI_Start(&request);
    MPI_Wait(&request, NO_STATUS);
    MPI_Request_free(&request);
}

static void spinning(void)
{
    for (flag = !posted(); !flag;)
        MPI_Test(&request, &flag, NO_STATUS);
}

static void sleeping(void)
{
    for (flag = late(); !flag; usleep(1000))
        MPI_Iprobe(1, 0, WORLD, &flag, NO_STATUS);
    (rank ? send : receive)(0);
}

/* No waiting: there is work between the polls. */
static void overlap(void)
{
    for (flag = !posted(); !flag; MPI_Test(&request, &flag, NO_STATUS))
        BURN(0.0002);
}

/* No waiting either: the work is as quick as a spin, but the loop gets on without the message. */
static void quick_work(void)
{
    flag = !posted();
    for (long i = 1; !flag; i++) {
        MPI_Test(&request, &flag, NO_STATUS);
        if (i == 1000)
            send(5);
    }
    if (rank)
        receive(5);
}

/* No waiting to speak of: both sides are ready, and the data takes its time. */
static void transfer(void)
{
    for (int i = 0; i < 4; i++)
        MPI_Sendrecv(buffer, HUGE / 2, MPI_BYTE, 1 - rank, 0, buffer + HUGE / 2, HUGE / 2, MPI_BYTE,
                     1 - rank, 0, WORLD, NO_STATUS);
}

static void fence(void)
{
    MPI_Win_fence(0, window);
    late();
    MPI_Put(&value, 1, MPI_INT, 1 - rank, 0, 1, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
}

static void epoch(int target)
{
    late();
    if (rank == target) {
        MPI_Win_post(partner, 0, window);
        MPI_Win_wait(window);
    } else {
        MPI_Win_start(partner, 0, window);
        MPI_Put(&value, 1, MPI_INT, target, 0, 1, MPI_INT, window);
        MPI_Win_complete(window);
    }
}

static void late_post(void)
{
    epoch(1);
}

static void late_complete(void)
{
    epoch(0);
}

/* Rank 1 holds the lock of rank 0's window. */
static void lock(void)
{
    if (!rank)
        receive(0);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Put(&value, 1, MPI_INT, 0, 0, 1, MPI_INT, window);
    MPI_Win_flush(0, window);
    if (rank)
        send(0);
    late();
    MPI_Win_unlock(0, window);
}

// clang-format off
#define SCENE(name) {#name, name}
static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    SCENE(barrier), SCENE(split), SCENE(bcast), SCENE(reduce), SCENE(recv), SCENE(tags_in_another_order),
    SCENE(probe), SCENE(ssend), SCENE(large_isend), SCENE(exchange), SCENE(irecv), SCENE(ibarrier), SCENE(persistent),
    SCENE(spinning), SCENE(sleeping), SCENE(overlap), SCENE(quick_work), SCENE(transfer),
    SCENE(fence), SCENE(late_post), SCENE(late_complete), SCENE(lock),
};
// clang-format on

int main(void)
{
    int *memory;
    MPI_Group world;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_group(WORLD, &world);
    MPI_Group_excl(world, 1, &rank, &partner);
    MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    transfer(); /* touches the buffer */
    /* A receive that never happens must not be counted among the messages. */
    MPI_Irecv(&other, 1, MPI_INT, 1 - rank, 13, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Request_free(&request);
    FILE *f = fopen(rank ? "/dev/null" : "waits", "w");
    for (size_t i = 0; i < sizeof scenes / sizeof scenes[0]; i++) {
        MPI_Barrier(WORLD);
        MPI_Pcontrol(1, scenes[i].name);
        scenes[i].play();
        MPI_Pcontrol(-1, scenes[i].name);
        MPI_Bcast(&lateness, 1, MPI_DOUBLE, 1, WORLD);
        fprintf(f, "%s %f\n", scenes[i].name, lateness);
    }
    fclose(f);
    MPI_Win_free(&window);
    MPI_Barrier(WORLD);
    late();
    return MPI_Finalize();
}
