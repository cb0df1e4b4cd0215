// A weighted sum of values picked from a table at random.
#include "kernel.h"

static long count;
static int *picks;
static float *weights, *table;
static volatile float result;

HOT float gather(long n, const int *index, const float *weight, const float *value)
{
    float sum = 0;
    for (long i = 0; i < n; i++)
        sum += weight[i] * value[index[i]];
    return sum;
}

void gather_setup(long bytes)
{
    count = bytes / 72;
    table = random_floats(16 * count);
    weights = random_floats(count);
    picks = allocate(count, sizeof *picks);
    for (long i = 0; i < count; i++)
        picks[i] = (int)random_below(16 * count);
}

double gather_step(void)
{
    result = gather(count, picks, weights, table);
    return 2.0 * (double)count;
}
