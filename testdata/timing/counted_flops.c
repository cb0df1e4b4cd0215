/* Kernels whose floating-point operations are known. Each runs for 2 s and prints its name and
 * their number. Build it with -fno-tree-vectorize -ffp-contract=off. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#include "../include/burn.h"

enum { STEPS = 1 << 20, CELLS = 1 << 26 };

typedef float floats __attribute__((vector_size(16)));

static volatile double one = 1, kept;

#define REPEAT(flops)                                                                              \
    double rounds = 0;                                                                             \
    for (double until = thread_seconds() + 2;                                                      \
         thread_seconds() < until || !printf("%s %f\n", __func__, rounds * STEPS * (flops));       \
         rounds++)                                                                                 \
        for (int i = 0; i < STEPS; i++)

APART void scalar_double(void)
{
    double a = one, b = 2 * one, c = 3 * one, half = one / 2;
    REPEAT(6) a = a * half + half, b = b * half + half, c = c * half + half;
    kept = a + b + c;
}

APART void packed_single(void)
{
    floats half = (floats){1, 1, 1, 1} * (float)one / 2, a = {1, 2, 3, 4}, b = a * half, c = a + a;
    REPEAT(24) a = a * half + half, b = b * half + half, c = c * half + half;
    a += b + c;
    kept = a[0] + a[1] + a[2] + a[3];
}

APART void chase(const unsigned *next)
{
    unsigned at = 0;
    REPEAT(0) at = next[at];
    kept = at;
}

int main(void)
{
    MPI_Init(0, 0);
    scalar_double();
    packed_single();
    unsigned *next = malloc(CELLS * sizeof *next);
    if (!next)
        return 1;
    for (unsigned i = 0; i < CELLS; i++)
        next[i] = (i * 1664525 + 1013904223) % CELLS; /* one cycle through all of them */
    chase(next);
    free(next);
    return MPI_Finalize();
}
