// Blocked matrix multiplication in single precision. A step is one row of blocks.
#include "kernel.h"

#include <math.h>

enum { BLOCK = 64 };

static int side, row;
static float *left, *right, *product;

#define MIN(a, b) ((a) < (b) ? (a) : (b))

HOT void blocked(int n, int first, int last, const float *a, const float *b, float *restrict c)
{
    for (int kk = 0; kk < n; kk += BLOCK)
        for (int jj = 0; jj < n; jj += BLOCK) {
            int k_end = MIN(kk + BLOCK, n), j_end = MIN(jj + BLOCK, n);
            for (int i = first; i < last; i++)
                for (int k = kk; k < k_end; k++)
                    for (int j = jj; j < j_end; j++)
                        c[i * n + j] += a[i * n + k] * b[k * n + j];
        }
}

void blocked_setup(long bytes)
{
    // Whole vectors at every size, or remainders would decide which size is faster.
    side = (int)sqrt((double)bytes / 12) / 16 * 16;
    left = random_floats(side * side);
    right = random_floats(side * side);
    product = random_floats(side * side);
}

double blocked_step(void)
{
    int first = row, last = MIN(row + BLOCK, side);
    blocked(side, first, last, left, right, product);
    row = last % side;
    return 2.0 * (last - first) * side * side;
}
