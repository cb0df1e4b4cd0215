// Counts keys in a histogram with as many bins as keys, like the first pass of a counting sort.
#include "kernel.h"

enum { KEYS_PER_STEP = 1 << 20 };

static long length, done;
static uint32_t *keys, *bins;

HOT void histogram(long n, const uint32_t *key, uint32_t *count)
{
    for (long i = 0; i < n; i++)
        count[key[i]]++;
}

void histogram_setup(long bytes)
{
    length = bytes / 8;
    keys = allocate(length, sizeof *keys);
    bins = allocate(length, sizeof *bins);
    for (long i = 0; i < length; i++)
        keys[i] = (uint32_t)random_below(length);
}

double histogram_step(void)
{
    long n = length - done < KEYS_PER_STEP ? length - done : KEYS_PER_STEP;
    histogram(n, keys + done, bins);
    done = (done + n) % length;
    return (double)n;
}
