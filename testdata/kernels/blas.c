// Two calls into a BLAS, through the Fortran interface, which needs no header.
#include "kernel.h"

#include <math.h>

void dgemm_(const char *transa, const char *transb, const int *m, const int *n, const int *k,
            const double *alpha, const double *a, const int *lda, const double *b, const int *ldb,
            const double *beta, double *c, const int *ldc);
void daxpy_(const int *n, const double *alpha, const double *x, const int *incx, double *y,
            const int *incy);

static int side, length;
static double *a, *b, *c, *x, *y;

void dgemm_setup(long bytes)
{
    side = (int)sqrt((double)bytes / 24);
    a = random_doubles(side * side);
    b = random_doubles(side * side);
    c = random_doubles(side * side);
}

double dgemm_step(void)
{
    const double one = 1;
    dgemm_("N", "N", &side, &side, &side, &one, a, &side, b, &side, &one, c, &side);
    return 2.0 * side * side * side;
}

void daxpy_setup(long bytes)
{
    length = (int)(bytes / 16);
    x = random_doubles(length);
    y = random_doubles(length);
}

double daxpy_step(void)
{
    const double alpha = 0.5;
    const int stride = 1;
    daxpy_(&length, &alpha, x, &stride, y, &stride);
    return 2.0 * length;
}
