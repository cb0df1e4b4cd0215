/* A second PMPI tool. It makes calls of its own, and prints what it saw. */
#include <mpi.h>
#include <stdio.h>

static int seen;

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int width;
    seen++;
    PMPI_Type_size(type, &width);
    MPI_Comm_size(comm, &width);
    return PMPI_Allreduce(in, out, count, type, op, comm);
}

int MPI_Finalize(void)
{
    PMPI_Barrier(MPI_COMM_WORLD);
    printf("the other tool saw %d\n", seen);
    return PMPI_Finalize();
}
