/* Plants time before, during and after MPI. Rank 0 spins in a barrier while
 * rank 1 computes for 0.4 s and sleeps for 0.5 s. With an argument, it never gets to MPI_Init. */
#include <mpi.h>

#include "../include/burn.h"

APART void before_init(volatile int stuck)
{
    do
        BURN(0.2);
    while (stuck);
}

APART void work(void)
{
    BURN(0.4);
}

APART void meet(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    NO_TAIL_CALL();
}

APART void after_finalize(void)
{
    BURN(0.2);
}

int main(int argc, char **argv)
{
    int rank;
    before_init(argc > 1);
    double before = thread_seconds();
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 1) {
        work();
        usleep(500000);
    }
    double arrived = thread_seconds();
    meet();
    double spun = thread_seconds() - arrived;
    MPI_Finalize();
    after_finalize();
    measured(rank, "before_init", before);
    measured(rank, "barrier", spun);
    return 0;
}
