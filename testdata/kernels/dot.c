// A dot product in single precision, each addition waiting for the last.
#include "kernel.h"

static long length;
static float *left, *right;
static volatile float result;

HOT float dot(long n, const float *x, const float *y)
{
    float sum = 0;
    for (long i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

void dot_setup(long bytes)
{
    length = bytes / 8;
    left = random_floats(length);
    right = random_floats(length);
}

double dot_step(void)
{
    result = dot(length, left, right);
    return 2.0 * (double)length;
}
