/* A library that calls MPI for its users. */
#include <mpi.h>

#include "../include/burn.h"

void library_sum(void)
{
    int value = 0;
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD); /* library_sum */
}

void library_jump(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* library_jump */
}

void library_each(void (*visit)(void))
{
    visit();
    NO_TAIL_CALL();
}

void library_work(double seconds)
{
    BURN(seconds);
}
