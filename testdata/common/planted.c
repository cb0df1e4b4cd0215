/* A job with a known culprit:
 *
 *   planted PATTERN STEPS BASE EXTRA CULPRITS sleep|busy
 *
 * In each step every worker takes BASE microseconds, and each rank in the bit mask
 * CULPRITS takes EXTRA more. With "turns" for the mask, the ranks take the extra by turns.
 * With a further argument N, there is an extra only in every Nth step.
 * Each rank writes to "planted.RANK" how long its extra took. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../include/burn.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, size, step, busy, turns;
static long base, extra, culprits, every = 1;
static double extra_seconds, out, in, all[64], large[2][1 << 13];
static MPI_Comm part, nested, others;

static double now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

static void nap(long micros)
{
    if (micros)
        nanosleep(&(struct timespec){micros / 1000000, micros % 1000000 * 1000}, NULL);
}

#define SPEND(micros)                                                                              \
    if (busy)                                                                                      \
        for (double until = thread_seconds() + 1e-6 * (double)(micros); thread_seconds() < until;) \
            for (volatile int spins = 0; spins < 20000; spins = spins + 1)                         \
                ;                                                                                  \
    else                                                                                           \
        nap(micros)

static APART void usual_work(long micros)
{
    SPEND(micros);
    NO_TAIL_CALL();
}

static APART void extra_work(void)
{
    double start = now();
    SPEND(extra);
    extra_seconds += now() - start;
}

static void delay(void)
{
    if (step % every == every / 2 && (turns ? step % size == rank : culprits >> rank & 1))
        extra_work();
}

static void work(void)
{
    delay();
    usual_work(base);
}

static void barrier(void)
{
    work();
    MPI_Barrier(WORLD);
}

static void allreduce(void)
{
    work();
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void iallreduce(void)
{
    MPI_Request r;
    work();
    MPI_Iallreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD, &r);
    MPI_Wait(&r, NO_STATUS);
}

static void reduce(void)
{
    work();
    MPI_Reduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD);
}

static void bcast(void)
{
    work();
    MPI_Bcast(&out, 1, MPI_DOUBLE, 0, WORLD);
}

static void gather_scatter(void)
{
    work();
    MPI_Gather(&out, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, WORLD);
    MPI_Scatter(all, 1, MPI_DOUBLE, &in, 1, MPI_DOUBLE, 0, WORLD);
}

/* The extra work lies between the two. */
static void serial(void)
{
    usual_work(base);
    MPI_Gather(&out, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, WORLD);
    delay();
    MPI_Scatter(all, 1, MPI_DOUBLE, &in, 1, MPI_DOUBLE, 0, WORLD);
}

static void halo(void)
{
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Request r[4];
    work();
    MPI_Irecv(&all[0], 1, MPI_DOUBLE, left, 0, WORLD, &r[0]);
    MPI_Irecv(&all[1], 1, MPI_DOUBLE, right, 1, WORLD, &r[1]);
    MPI_Isend(&out, 1, MPI_DOUBLE, right, 0, WORLD, &r[2]);
    MPI_Isend(&out, 1, MPI_DOUBLE, left, 1, WORLD, &r[3]);
    MPI_Waitall(4, r, (MPI_Status[4]){0});
}

/* On an open line, with messages too large to be sent eagerly, and a tag for each step. */
static void sendrecv(void)
{
    int left = rank ? rank - 1 : MPI_PROC_NULL, right = rank + 1 < size ? rank + 1 : MPI_PROC_NULL;
    int n = sizeof large[0], tag = step % 30000;
    work();
    MPI_Sendrecv(large[0], n, MPI_BYTE, right, tag, large[1], n, MPI_BYTE, left, tag, WORLD,
                 NO_STATUS);
    MPI_Sendrecv(large[0], n, MPI_BYTE, left, tag, large[1], n, MPI_BYTE, right, tag, WORLD,
                 NO_STATUS);
}

static void stage(int (*send)(const void *, int, MPI_Datatype, int, int, MPI_Comm))
{
    if (rank > 0)
        MPI_Recv(&in, 1, MPI_DOUBLE, rank - 1, 0, WORLD, NO_STATUS);
    work();
    if (rank + 1 < size)
        send(&out, 1, MPI_DOUBLE, rank + 1, 0, WORLD);
}

static void pipeline(void)
{
    stage(MPI_Send);
}

static void synchronous_pipeline(void)
{
    stage(MPI_Ssend);
}

/* Rank 0 has no work but its extra. */
static void rounds(int wildcard)
{
    if (rank > 0) {
        MPI_Recv(&in, 1, MPI_DOUBLE, 0, 0, WORLD, NO_STATUS);
        work();
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 1, WORLD);
        return;
    }
    delay();
    for (int worker = 1; worker < size; worker++)
        MPI_Send(&out, 1, MPI_DOUBLE, worker, 0, WORLD);
    for (int worker = 1; worker < size; worker++)
        MPI_Recv(&in, 1, MPI_DOUBLE, wildcard ? MPI_ANY_SOURCE : worker, 1, WORLD, NO_STATUS);
}

static void master(void)
{
    rounds(0);
}

static void wildcard_master(void)
{
    rounds(1);
}

/* The culprit's partners are as late for the world as it is. */
static void nest(void)
{
    work();
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, nested);
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, part);
    usual_work(base);
    MPI_Barrier(WORLD);
}

/* A wavefront: the ranks work one after another. */
static void sweep(void)
{
    usual_work(base);
    pipeline();
    MPI_Barrier(WORLD);
}

/* The last rank computes more than any other, and keeps to itself. The others
 * end each step with a relay, which leaves it the time for that. */
static void decoy(void)
{
    int last = size - 1;
    if (rank == last) {
        usual_work(base + extra + 2 * extra / last + extra / 2);
        return;
    }
    work();
    MPI_Barrier(others);
    if (rank > 0)
        MPI_Recv(&in, 1, MPI_DOUBLE, rank - 1, 0, others, NO_STATUS);
    usual_work(2 * extra / last);
    if (rank + 1 < last)
        MPI_Send(&out, 1, MPI_DOUBLE, rank + 1, 0, others);
    MPI_Bcast(&out, 1, MPI_DOUBLE, last - 1, others);
}

static const struct {
    const char *name;
    void (*step)(void);
} patterns[] = {
    {"barrier", barrier},
    {"allreduce", allreduce},
    {"iallreduce", iallreduce},
    {"reduce", reduce},
    {"bcast", bcast},
    {"gather-scatter", gather_scatter},
    {"serial", serial},
    {"halo", halo},
    {"sendrecv", sendrecv},
    {"pipeline", pipeline},
    {"synchronous-pipeline", synchronous_pipeline},
    {"sweep", sweep},
    {"master", master},
    {"wildcard-master", wildcard_master},
    {"nested", nest},
    {"decoy", decoy},
};

int main(int argc, char **argv)
{
    void (*pattern)(void) = NULL;
    for (size_t i = 0; argc >= 7 && i < sizeof patterns / sizeof patterns[0]; i++)
        if (!strcmp(argv[1], patterns[i].name))
            pattern = patterns[i].step;
    if (!pattern)
        return 2;
    long steps = strtol(argv[2], NULL, 10);
    base = strtol(argv[3], NULL, 10);
    extra = strtol(argv[4], NULL, 10);
    culprits = strtol(argv[5], NULL, 10);
    turns = !strcmp(argv[5], "turns");
    if (argc > 7)
        every = strtol(argv[7], NULL, 10);
    busy = !strcmp(argv[6], "busy");

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    MPI_Comm_split(WORLD, rank % 2, -rank, &part);
    MPI_Comm_split(part, rank / 4, 0, &nested);
    MPI_Comm_split(WORLD, rank == size - 1, 0, &others);
    for (step = 0; step < steps; step++)
        pattern();
    MPI_Finalize();

    char path[32];
    snprintf(path, sizeof path, "planted.%d", rank);
    FILE *f = fopen(path, "w");
    fprintf(f, "%f\n", extra_seconds);
    return fclose(f);
}
