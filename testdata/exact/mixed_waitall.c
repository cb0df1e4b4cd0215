/* Waits for a persistent and a plain receive at once, with the statuses ignored, and prints the
 * outcome. In turn neither, one and the other is too small, and fails before the call or in it. */
#include <mpi.h>

#include "../include/clocks.h"

int main(void)
{
    int rank, class, data[2][4] = {{0}};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    announce(rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < 6; i++) {
        int too_small = i % 3, before = i / 3;
        MPI_Request r[2];
        if (rank == 0) {
            MPI_Recv_init(data[0], too_small == 1 ? 1 : 4, MPI_INT, 1, 1, MPI_COMM_WORLD, &r[0]);
            MPI_Start(&r[0]);
            MPI_Irecv(data[1], too_small == 2 ? 1 : 4, MPI_INT, 1, 2, MPI_COMM_WORLD, &r[1]);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 1 && !before)
            await_spinning(0);
        /* The one that fails comes last, so the outcome does not depend on timing. */
        if (rank == 1) {
            MPI_Send(data[0], 3, MPI_INT, 0, too_small == 1 ? 2 : 1, MPI_COMM_WORLD);
            MPI_Send(data[0], 3, MPI_INT, 0, too_small == 1 ? 1 : 2, MPI_COMM_WORLD);
        }
        if (before)
            MPI_Barrier(MPI_COMM_WORLD);
        if (rank == 0) {
            MPI_Error_class(MPI_Waitall(2, r, MPI_STATUSES_IGNORE), &class);
            printf("%d: class %d, requests %s and %s\n", i, class,
                   r[0] == MPI_REQUEST_NULL ? "null" : "alive",
                   r[1] == MPI_REQUEST_NULL ? "null" : "alive");
        }
    }
    return MPI_Finalize();
}
