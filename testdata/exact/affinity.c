/* Each rank prints the number of CPUs on which it may run. With -fopenmp, the program links an
 * OpenMP runtime. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    MPI_Init(&argc, &argv);
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        MPI_Abort(MPI_COMM_WORLD, 1);
#ifdef _OPENMP
#pragma omp parallel
#pragma omp single
#endif
    printf("%d\n", CPU_COUNT(&allowed));
    return MPI_Finalize();
}
