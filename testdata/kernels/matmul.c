// The textbook matrix multiplication, which walks down columns. A step is one row.
#include "kernel.h"

#include <math.h>

static int side, row;
static double *left, *right, *product;

HOT void matmul(int n, int i, const double *a, const double *b, double *c)
{
    for (int j = 0; j < n; j++) {
        double sum = 0;
        for (int k = 0; k < n; k++)
            sum += a[i * n + k] * b[k * n + j];
        c[i * n + j] = sum;
    }
}

void matmul_setup(long bytes)
{
    side = (int)sqrt((double)bytes / 24);
    left = random_doubles(side * side);
    right = random_doubles(side * side);
    product = random_doubles(side * side);
}

double matmul_step(void)
{
    matmul(side, row, left, right, product);
    row = (row + 1) % side;
    return 2.0 * side * side;
}
