// STREAM's triad.
#include "kernel.h"

static long length;
static double *out, *left, *right;

HOT void triad(long n, double *a, const double *b, const double *c, double scale)
{
    for (long i = 0; i < n; i++)
        a[i] = b[i] + scale * c[i];
}

void triad_setup(long bytes)
{
    length = bytes / 24;
    out = random_doubles(length);
    left = random_doubles(length);
    right = random_doubles(length);
}

double triad_step(void)
{
    triad(length, out, left, right, 3.0);
    return 2.0 * (double)length;
}
