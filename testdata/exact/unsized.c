/* Receives whose size MPI may not tell. Each gets 12 bytes. */
#include "../include/tally.h"

int main(void)
{
    static int out[3], in[8], unseen[8];
    MPI_Request r;
    start();
    MPI_Irecv(unseen, 8, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &r);
    MPI_Request_free(&r);
    MPI_Ssend(out, 3, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD);
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    MPI_Isendrecv(out, 3, MPI_INT, 1 - rank, 1, in, 8, MPI_INT, 1 - rank, 1, MPI_COMM_WORLD, &r);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
#endif
    MPI_Barrier(MPI_COMM_WORLD);
    return finish() + in[0];
}
