/* A job with a known culprit:
 *
 *   planted PATTERN STEPS BASE EXTRA CULPRITS sleep|scaled|busy [N]
 *
 * In each step every worker takes BASE microseconds, and each rank in the bit mask
 * CULPRITS takes EXTRA more. With "turns" for the mask, the ranks take the extra by turns.
 * With N, there is an extra only in every Nth step. Each rank measures how long its extra took.
 *
 * "scaled" sleeps too, and keeps the delay well above the noise of a slow or busy host: all times
 * grow until it is twice as long as making the communicators took, and a rare extra lasts three
 * times as long as the steps before it. */
#include <mpi.h>
#include <string.h>

#include "../include/burn.h"
#include "../include/scenes.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank, size, step, busy, scaled, turns;
static long base, extra, culprits, every = 1;
static double extra_seconds, last_extra, out, in, all[64], large[2][1 << 13];
static MPI_Comm part, inner, others;

/* A macro, so that the samples fall in the function that uses it. */
#define SPEND(micros)                                                                              \
    if (busy)                                                                                      \
        BURN(1e-6 * (double)(micros));                                                             \
    else if ((micros) > 0)                                                                         \
    nanosleep(&(struct timespec){(micros) / 1000000, (micros) % 1000000 * 1000}, NULL)

static APART void usual_work(long micros)
{
    SPEND(micros);
    NO_TAIL_CALL();
}

static APART void extra_work(void)
{
    double start = wall_seconds();
    long least = scaled && every > 1 ? (long)(3e6 * (start - last_extra)) : 0;
    SPEND(extra > least ? extra : least);
    last_extra = wall_seconds();
    extra_seconds += last_extra - start;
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

SCENE(barrier)
{
    work();
    MPI_Barrier(WORLD);
}

SCENE(allreduce)
{
    work();
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

SCENE(iallreduce)
{
    MPI_Request r;
    work();
    MPI_Iallreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD, &r);
    MPI_Wait(&r, NO_STATUS);
}

SCENE(reduce)
{
    work();
    MPI_Reduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, 0, WORLD);
}

SCENE(bcast)
{
    work();
    MPI_Bcast(&out, 1, MPI_DOUBLE, 0, WORLD);
}

SCENE(gather_scatter)
{
    work();
    MPI_Gather(&out, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, WORLD);
    MPI_Scatter(all, 1, MPI_DOUBLE, &in, 1, MPI_DOUBLE, 0, WORLD);
}

/* The extra work lies between the two. */
SCENE(serial)
{
    usual_work(base);
    MPI_Gather(&out, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, 0, WORLD);
    delay();
    MPI_Scatter(all, 1, MPI_DOUBLE, &in, 1, MPI_DOUBLE, 0, WORLD);
}

SCENE(halo)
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
SCENE(sendrecv)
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

SCENE(pipeline)
{
    stage(MPI_Send);
}

SCENE(synchronous_pipeline)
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

SCENE(master)
{
    rounds(0);
}

SCENE(wildcard_master)
{
    rounds(1);
}

/* The culprit's partners are as late for the world as it is. */
SCENE(nested)
{
    work();
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, inner);
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, part);
    usual_work(base);
    MPI_Barrier(WORLD);
}

/* A wavefront: the ranks work one after another. */
SCENE(sweep)
{
    usual_work(base);
    pipeline();
    MPI_Barrier(WORLD);
}

/* The last rank computes more than any other, and keeps to itself. The others
 * end each step with a relay, which leaves it the time for that. */
SCENE(decoy)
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

static void scale_to(double latency)
{
    MPI_Allreduce(MPI_IN_PLACE, &latency, 1, MPI_DOUBLE, MPI_MAX, WORLD);
    measured(rank, "latency", latency);
    double factor = 2e6 * latency / (double)(extra ? extra : base);
    if (factor > 1) {
        base = (long)(factor * (double)base);
        extra = (long)(factor * (double)extra);
    }
}

int main(int argc, char **argv)
{
    if (argc < 7)
        return 2;
    long steps = strtol(argv[2], NULL, 10);
    base = strtol(argv[3], NULL, 10);
    extra = strtol(argv[4], NULL, 10);
    culprits = strtol(argv[5], NULL, 10);
    turns = !strcmp(argv[5], "turns");
    if (argc > 7)
        every = strtol(argv[7], NULL, 10);
    busy = !strcmp(argv[6], "busy");
    scaled = !strcmp(argv[6], "scaled");

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    double start = wall_seconds();
    MPI_Comm_split(WORLD, rank % 2, -rank, &part);
    MPI_Comm_split(part, rank / 4, 0, &inner);
    MPI_Comm_split(WORLD, rank == size - 1, 0, &others);
    if (scaled)
        scale_to(wall_seconds() - start);
    last_extra = wall_seconds();
    for (step = 0; step < steps; step++)
        if (!play(argv[1]))
            return 2;
    MPI_Finalize();
    measured(rank, "extra", extra_seconds);
    return 0;
}
