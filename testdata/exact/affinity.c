/* Each rank prints the number of CPUs on which it may run. With -fopenmp, the program links an
 * OpenMP runtime. With SPAWNS, it starts one more process. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    cpu_set_t allowed;
    MPI_Init(&argc, &argv);
    if (sched_getaffinity(0, sizeof allowed, &allowed))
        MPI_Abort(MPI_COMM_WORLD, 1);
#ifdef SPAWNS
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL)
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other,
                       MPI_ERRCODES_IGNORE);
    MPI_Comm_disconnect(&other);
#endif
#ifdef _OPENMP
#pragma omp parallel
#pragma omp single
#endif
    printf("%d\n", CPU_COUNT(&allowed));
    return MPI_Finalize();
}
