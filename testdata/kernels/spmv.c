// A sparse matrix in compressed rows, with scattered columns, times a vector.
#include "kernel.h"

enum { PER_ROW = 12 };

static int rows;
static int *row_start, *columns;
static double *values, *in, *out;

HOT void spmv(int n, const int *start, const int *column, const double *a, const double *x,
              double *y)
{
    for (int i = 0; i < n; i++) {
        double sum = 0;
        for (int k = start[i]; k < start[i + 1]; k++)
            sum += a[k] * x[column[k]];
        y[i] = sum;
    }
}

void spmv_setup(long bytes)
{
    rows = (int)(bytes / (12 * PER_ROW + 20));
    row_start = allocate(rows + 1, sizeof *row_start);
    columns = allocate(rows * PER_ROW, sizeof *columns);
    for (int i = 0; i <= rows; i++)
        row_start[i] = i * PER_ROW;
    for (int k = 0; k < rows * PER_ROW; k++)
        columns[k] = (int)random_below(rows);
    values = random_doubles(rows * PER_ROW);
    in = random_doubles(rows);
    out = random_doubles(rows);
}

double spmv_step(void)
{
    spmv(rows, row_start, columns, values, in, out);
    return 2.0 * rows * PER_ROW;
}
