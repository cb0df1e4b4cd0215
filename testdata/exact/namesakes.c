/* A library whose functions have the names of glibc's, with other parameters. With PROGRAM, the
 * program that calls them. */
double select(const double *values, int index);
long accept(long a, long b, long c, long d, long e, long f, long g, long h);

#ifdef PROGRAM
#include <mpi.h>

int printf(const char *format, ...);

int main(int argc, char **argv)
{
    const double values[] = {1.5, 2.5};
    MPI_Init(&argc, &argv);
    printf("%g %ld\n", select(values, 1), accept(1, 2, 3, 4, 5, 6, 7, 8));
    return MPI_Finalize();
}
#else
double select(const double *values, int index)
{
    return values[index];
}

long accept(long a, long b, long c, long d, long e, long f, long g, long h)
{
    return a + b + c + d + e + f + g + h;
}
#endif
