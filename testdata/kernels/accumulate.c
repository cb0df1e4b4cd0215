// Adds one array of integer counts to another.
#include "kernel.h"

static long length;
static unsigned *totals, *counts;

HOT void accumulate(long n, unsigned *total, const unsigned *count)
{
    for (long i = 0; i < n; i++)
        total[i] += count[i];
}

void accumulate_setup(long bytes)
{
    length = bytes / 8;
    totals = allocate(length, sizeof *totals);
    counts = allocate(length, sizeof *counts);
    for (long i = 0; i < length; i++)
        counts[i] = (unsigned)i % 100;
}

double accumulate_step(void)
{
    accumulate(length, totals, counts);
    return (double)length;
}
