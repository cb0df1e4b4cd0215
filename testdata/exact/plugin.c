/* For loader.c, which loads it under two names: before MPI_Init, and after.
 * Like mpi4py, it uses a large-count function only if the library has it. */
#include "../include/tally.h"

#if MPI_VERSION < 4
int MPI_Allreduce_c(const void *, void *, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm);
#endif
#pragma weak MPI_Allreduce_c

void step(void)
{
    int initialized, data[3] = {0};
    MPI_Initialized(&initialized);
    if (!initialized) {
        start();
        tally("MPI_Allreduce", 2, 24, 24);
    }
    REQUIRE((MPI_Allreduce_c != NULL) == (MPI_VERSION >= 4));
    if (MPI_Allreduce_c)
        MPI_Allreduce_c(MPI_IN_PLACE, data, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    else
        MPI_Allreduce(MPI_IN_PLACE, data, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
}

int end(void)
{
    return finish();
}
