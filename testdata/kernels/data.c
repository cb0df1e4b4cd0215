// Makes the kernels' data.
#include "kernel.h"

#include <stdio.h>
#include <stdlib.h>

void *allocate(size_t count, size_t size)
{
    char *memory = calloc(count, size);
    if (!memory) {
        perror("allocating a kernel's data");
        exit(1);
    }
    // Pages that were never written are all one page, which stays in the cache.
    for (size_t at = 0; at < count * size; at += 4096)
        ((volatile char *)memory)[at] = 0;
    return memory;
}

// SplitMix64.
static uint64_t random_word(void)
{
    static uint64_t state;
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

uint64_t random_below(uint64_t limit)
{
    return random_word() % limit;
}

double random_real(void)
{
    return (double)(random_word() >> 11) * 0x1p-53;
}

double *random_doubles(size_t count)
{
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = random_real();
    return values;
}

float *random_floats(size_t count)
{
    float *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)random_real();
    return values;
}
