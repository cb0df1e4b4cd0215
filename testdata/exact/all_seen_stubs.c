/* A serial program with stand-ins for MPI linked in, as PETSc has when it is built without one. */
#include "../include/burn.h"

APART int MPI_Init(void)
{
    BURN(0.1);
    return 0;
}

APART int MPI_Barrier(void)
{
    BURN(0.2);
    return 0;
}

int main(void)
{
    return MPI_Init() + MPI_Barrier();
}
