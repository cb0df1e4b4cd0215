/* Stands in front of MPI with an MPI_Iprobe that takes as many nanoseconds as its tag says, and
 * adds up how long it really took. It finds something if its source is 0. */
#include <mpi.h>

double probe_seconds;

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    double start = MPI_Wtime(), took;
    (void)comm;
    while ((took = MPI_Wtime() - start) < tag * 1e-9)
        ;
    probe_seconds += took;
    if ((*flag = source == 0))
        *status = (MPI_Status){0};
    return MPI_SUCCESS;
}
