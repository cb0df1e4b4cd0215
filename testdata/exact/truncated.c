/* Completes a receive that is too small in every way, ignoring its status, and
 * prints the outcome. Libraries differ here; a profiler must not. */
#include <mpi.h>
#include <stdio.h>

static int complete(int way, MPI_Request *r)
{
    int done = 0, index, result = MPI_SUCCESS;
    while (!done && result == MPI_SUCCESS)
        switch (way) {
        case 0: return MPI_Wait(r, MPI_STATUS_IGNORE);
        case 1: return MPI_Waitall(1, r, MPI_STATUSES_IGNORE);
        case 2: return MPI_Waitany(1, r, &index, MPI_STATUS_IGNORE);
        case 3: return MPI_Waitsome(1, r, &done, &index, MPI_STATUSES_IGNORE);
        case 4: result = MPI_Test(r, &done, MPI_STATUS_IGNORE); break;
        case 5: result = MPI_Testall(1, r, &done, MPI_STATUSES_IGNORE); break;
        case 6: result = MPI_Testany(1, r, &index, &done, MPI_STATUS_IGNORE); break;
        default: result = MPI_Testsome(1, r, &done, &index, MPI_STATUSES_IGNORE);
        }
    return result;
}

int main(void)
{
    int rank, class, data[4] = {0};
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < 16; i++) {
        MPI_Request r;
        if (rank == 1) {
            MPI_Barrier(MPI_COMM_WORLD);
            MPI_Send(data, 4, MPI_INT, 0, i, MPI_COMM_WORLD);
            MPI_Barrier(MPI_COMM_WORLD);
            continue;
        }
        (i < 8 ? MPI_Irecv : MPI_Recv_init)(data, 1, MPI_INT, 1, i, MPI_COMM_WORLD, &r);
        if (i >= 8)
            MPI_Start(&r);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Error_class(complete(i % 8, &r), &class);
        printf("%d: class %d, request %s\n", i, class, r == MPI_REQUEST_NULL ? "null" : "alive");
    }
    return MPI_Finalize();
}
