/* Makes very short MPI calls for 1.5 s of CPU time, and never sleeps. */
#include <mpi.h>

#include "../include/burn.h"

int main(void)
{
    MPI_Request none = MPI_REQUEST_NULL;
    int flag;
    MPI_Init(0, 0);
    for (double until = thread_seconds() + 1.5; thread_seconds() < until;)
        for (int i = 0; i < 100000; i++)
            MPI_Test(&none, &flag, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
