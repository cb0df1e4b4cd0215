/* A ping-pong between two ranks over 21 message sizes, from 1 B to 1 MiB.
 *
 *   pingpong main|thread ROUNDS STEPS [busy]
 *
 * With "thread", a second pthread initialises and calls MPI. Each rank then
 * computes for STEPS million steps. With "busy", another thread of rank 1 spins
 * on the CPU of the thread that calls MPI. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "../include/burn.h"

enum { SIZES = 21 };

static char buffer[1 << (SIZES - 1)];
static long rounds, steps;
static int busy;
static atomic_int finished;

/* Pins the caller, and the threads that it starts, to the nth CPU that it may use. */
static void pin(int nth)
{
    cpu_set_t allowed, one;
    sched_getaffinity(0, sizeof allowed, &allowed);
    nth %= CPU_COUNT(&allowed);
    CPU_ZERO(&one);
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed) && nth-- == 0)
            CPU_SET(cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
}

APART static void *spin(void *unused)
{
    while (!atomic_load_explicit(&finished, memory_order_relaxed)) {
    }
    return unused;
}

/* A fixed amount of work, so that its time follows the host's speed as a real program's does. */
APART static void work(void)
{
    static volatile double result = 1;
    double x = result;
    for (long i = 0; i < steps * 1000000; i++)
        x = x * 0.999 + 1;
    result = x;
}

static void *play(void *unused)
{
    int provided, rank;
    pthread_t spinner;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pin(rank);
    int spinning = busy && rank == 1 && pthread_create(&spinner, NULL, spin, NULL) == 0;
    for (int size = 0; size < SIZES; size++)
        for (long round = 0; round < rounds; round++) {
            if (rank == 0)
                MPI_Send(buffer, 1 << size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
            MPI_Recv(buffer, 1 << size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (rank == 1)
                MPI_Send(buffer, 1 << size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
        }
    work();
    atomic_store(&finished, 1);
    if (spinning)
        pthread_join(spinner, NULL);
    MPI_Finalize();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t player;
    if (argc < 4)
        return 2;
    rounds = strtol(argv[2], NULL, 10);
    steps = strtol(argv[3], NULL, 10);
    busy = argc > 4;
    if (strcmp(argv[1], "thread") != 0)
        play(NULL);
    else if (pthread_create(&player, NULL, play, NULL) != 0 || pthread_join(player, NULL) != 0)
        return 1;
    return 0;
}
