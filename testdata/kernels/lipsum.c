// A course exercise: one function that holds two kernels, of which the student's ID picks one.
#include "kernel.h"

#include <math.h>

enum { MAX_SIDE = 600, MAX_ROWS = 1 << 22, PER_ROW = 8, WIDTH = 4 };

static int dense, n;

static double a[MAX_SIDE][MAX_SIDE], b[MAX_SIDE][MAX_SIDE];
double dense_product[MAX_SIDE][MAX_SIDE];

static int row_start[MAX_ROWS + 1], column[MAX_ROWS * PER_ROW], value[MAX_ROWS * PER_ROW];
static int factor[MAX_ROWS][WIDTH];
int sparse_product[MAX_ROWS][WIDTH];

HOT void lipsum(void)
{
    if (dense) {
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++) {
                double sum = 0;
                for (int k = 0; k < n; k++)
                    sum += a[i][k] * b[k][j];
                dense_product[i][j] = sum;
            }
    } else {
        for (int i = 0; i < n; i++) {
            for (int j = 0; j < WIDTH; j++)
                sparse_product[i][j] = 0;
            for (int k = row_start[i]; k < row_start[i + 1]; k++)
                for (int j = 0; j < WIDTH; j++)
                    sparse_product[i][j] += value[k] * factor[column[k]][j];
        }
    }
}

void lipsum_dense_setup(long bytes)
{
    dense = 1;
    n = (int)fmin(sqrt((double)bytes / 24), MAX_SIDE);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            a[i][j] = random_real();
            b[i][j] = random_real();
        }
}

double lipsum_dense_step(void)
{
    lipsum();
    return 2.0 * n * n * n;
}

void lipsum_sparse_setup(long bytes)
{
    dense = 0;
    n = (int)fmin((double)bytes / (8 * PER_ROW + 8 * WIDTH + 4), MAX_ROWS);
    for (int i = 0; i < n; i++) {
        row_start[i + 1] = (i + 1) * PER_ROW;
        for (int j = 0; j < WIDTH; j++)
            factor[i][j] = (int)random_below(100);
    }
    for (int k = 0; k < n * PER_ROW; k++) {
        column[k] = (int)random_below(n);
        value[k] = (int)random_below(100);
    }
}

double lipsum_sparse_step(void)
{
    lipsum();
    return (double)n * PER_ROW * WIDTH;
}
