// A transposed matrix times a vector in a BLAS, as in Gram-Schmidt or least squares.
#include "kernel.h"

#include <math.h>

void dgemv_(const char *trans, const int *m, const int *n, const double *alpha, const double *a,
            const int *lda, const double *x, const int *incx, const double *beta, double *y,
            const int *incy);

static int rows, columns;
static double *matrix, *in, *out;

void dgemv_setup(long bytes)
{
    columns = (int)sqrt((double)bytes / 8 / 16);
    rows = 16 * columns;
    matrix = random_doubles(rows * columns);
    in = random_doubles(rows);
    out = random_doubles(columns);
}

double dgemv_step(void)
{
    const double one = 1;
    const int stride = 1;
    dgemv_("T", &rows, &columns, &one, matrix, &rows, in, &stride, &one, out, &stride);
    return 2.0 * rows * columns;
}
