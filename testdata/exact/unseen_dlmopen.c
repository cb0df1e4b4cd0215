/* Loads MPICH into a namespace of its own, which preloaded libraries do not reach.
 * Rank 1 computes for 0.6 s in `work`, while the others wait in a barrier. */
#include <dlfcn.h>
#include <stdio.h>

#include "../include/burn.h"

enum { MPICH_COMM_WORLD = 0x44000000 };

APART static void work(void)
{
    BURN(0.6);
}

int main(int argc, char **argv)
{
    void *mpi = dlmopen(LM_ID_NEWLM, "libmpich.so.12", RTLD_NOW);
    if (!mpi) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    int (*init)(int *, char ***) = dlsym(mpi, "MPI_Init");
    int (*comm_rank)(int, int *) = dlsym(mpi, "MPI_Comm_rank");
    int (*barrier)(int) = dlsym(mpi, "MPI_Barrier");
    int (*finalize)(void) = dlsym(mpi, "MPI_Finalize");

    int rank = 0;
    init(&argc, &argv);
    comm_rank(MPICH_COMM_WORLD, &rank);
    if (rank == 1)
        work();
    barrier(MPICH_COMM_WORLD);
    return finalize();
}
