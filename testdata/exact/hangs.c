/* Jobs of 3 ranks that never end. The argument names one. Comments mark the lines that tests look
 * for. */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../include/scenes.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, x[4], large[1 << 20];
static MPI_Request requests[3];

SCENE(crunch)
{
    for (volatile long i = 0;; i++) /* crunch */
        ;
}

SCENE(doze)
{
    for (;;)
        sleep(1000); /* doze */
}

static void receive(int from, int tag)
{
    MPI_Recv(x, 1, MPI_INT, from, tag, WORLD, NO_STATUS); /* receive */
}

/* These are deadlocks. */

SCENE(receives)
{
    if (rank == 2) /* which changes nothing for the others */
        doze();
    receive(1 - rank, 0);
}

SCENE(ring)
{
    MPI_Send(large, 1 << 20, MPI_INT, (rank + 1) % 3, 5, WORLD); /* ring */
}

SCENE(tags)
{
    if (rank == 1) {
        MPI_Send(x, 1, MPI_INT, 0, 1, WORLD);
        MPI_Send(x, 1, MPI_INT, 0, 2, WORLD);
    }
    if (rank == 0) { /* the first takes the one message that has this tag */
        MPI_Irecv(x + 1, 1, MPI_INT, 1, 2, WORLD, &requests[0]);
        receive(1, 2);
    }
}

SCENE(finished)
{
    if (rank != 2)
        MPI_Barrier(WORLD); /* finished */
}

SCENE(passed)
{
    if (rank == 1)
        receive(0, 0);
    MPI_Allreduce(x, x + 1, 1, MPI_INT, MPI_SUM, WORLD); /* passed */
}

SCENE(crossed)
{
    MPI_Comm other;
    MPI_Comm_dup(WORLD, &other);
    MPI_Barrier(rank ? other : WORLD); /* crossed */
}

SCENE(roots)
{
    MPI_Bcast(x, 1, MPI_INT, (rank + 1) % 3, WORLD); /* roots */
}

SCENE(wildcards)
{
    receive(MPI_ANY_SOURCE, MPI_ANY_TAG);
}

/* Rank 0 has its message from rank 2, which is no excuse. */
SCENE(waitall)
{
    if (rank == 2)
        MPI_Send(x, 1, MPI_INT, 0, 0, WORLD);
    if (rank != 0)
        MPI_Ssend(x, 1, MPI_INT, 0, 9, WORLD); /* ssend */
    MPI_Irecv(x, 1, MPI_INT, 2, 0, WORLD, &requests[0]);
    MPI_Irecv(x + 1, 1, MPI_INT, 1, 0, WORLD, &requests[1]); /* unserved */
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);           /* waitall */
}

static void either(void)
{
    int index;
    requests[2] = MPI_REQUEST_NULL;
    MPI_Irecv(x, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
    MPI_Irecv(x + 1, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
    MPI_Waitany(3, requests, &index, NO_STATUS); /* either */
}

SCENE(waitany)
{
    if (rank == 0)
        either();
    receive(0, 0);
}

SCENE(ibarrier)
{
    if (rank == 2)
        receive(0, 0);
    MPI_Ibarrier(WORLD, &requests[0]);
    MPI_Wait(&requests[0], NO_STATUS); /* ibarrier */
}

/* In these, rank 2 or a thread could still free everybody. */

static void endless_sum(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    doze();
}

SCENE(slow)
{
    if (rank == 2)
        crunch();
    MPI_Barrier(WORLD); /* slow */
}

SCENE(sleeper)
{
    if (rank == 2)
        doze();
    receive(rank + 1, 0);
}

SCENE(live_wildcard)
{
    if (rank == 2)
        doze();
    receive(rank ? 0 : MPI_ANY_SOURCE, 0);
}

SCENE(live_waitany)
{
    if (rank == 2)
        doze();
    if (rank == 0)
        either();
    receive(0, 0);
}

/* Rank 1 has done its part for rank 0, and has yet to receive a message that was buffered. */
SCENE(live_waitall)
{
    if (rank == 2)
        doze();
    if (rank == 1) {
        MPI_Send(x, 1, MPI_INT, 0, 0, WORLD);
        receive(0, 1);
    }
    MPI_Irecv(x, 1, MPI_INT, 1, 0, WORLD, &requests[0]);
    MPI_Irecv(x + 1, 1, MPI_INT, 2, 0, WORLD, &requests[1]);
    MPI_Isend(large, 600, MPI_INT, 1, 2, WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
}

/* Its buffered send needs no receive, and the reduction is only slow. */
SCENE(live_buffered)
{
    static char room[2 * sizeof large];
    MPI_Op op;
    MPI_Op_create(endless_sum, 1, &op);
    MPI_Ireduce(x, x + 1, 1, MPI_INT, op, 0, WORLD, &requests[0]);
    if (rank > 0)
        receive(0, 1);
    MPI_Buffer_attach(room, sizeof room);
    MPI_Ibsend(large, 1 << 20, MPI_INT, 1, 2, WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static int last_words(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    doze();
    return 0;
}

SCENE(live_callback)
{
    int key;
    if (rank < 2)
        receive(2, 0);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, last_words, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void *dozing(void *unused)
{
    doze();
    return unused;
}

SCENE(live_thread)
{
    pthread_t thread;
    if (rank == 1)
        pthread_create(&thread, NULL, dozing, NULL);
    receive((rank + 1) % 3, 0);
}

SCENE(live_collective)
{
    MPI_Op op;
    MPI_Op_create(endless_sum, 1, &op);
    MPI_Allreduce(x, x + 1, 1, MPI_INT, op, WORLD);
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "",
               *launcher_rank = getenv("OMPI_COMM_WORLD_RANK") ?: getenv("PMI_RANK");
    int provided;
    if (!strcmp(scene, "unborn") && launcher_rank && *launcher_rank == '2')
        doze();
    /* Ranks that spin must leave the cores to the other scenes. */
    if (!strcmp(scene, "unborn") && nice(19) < 0)
        return 1;
    MPI_Init_thread(&argc, &argv, strstr(scene, "thread") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Barrier(WORLD);
    if (nice(19) < 0)
        return 1;
    play(scene);
    return MPI_Finalize();
}
