/* The job whose results lie in released/, on 4 ranks and with --check. Rank 2 computes four times
 * as long as the others, and rank 3 takes a broadcast of ints for floats. */
#include <mpi.h>

#include "../include/burn.h"

enum { STEPS = 10, ORDER = 96, SUMS = 16, HALO = 100 };

double a[ORDER][ORDER], b[ORDER][ORDER], c[ORDER][ORDER];

APART void lipsum(double seconds)
{
    for (double end = thread_seconds() + seconds; thread_seconds() < end;)
        for (int i = 0; i < ORDER; i++)
            for (int j = 0; j < ORDER; j++)
                for (int k = 0; k < ORDER; k++)
                    c[i][j] += a[i][k] * b[k][j];
}

int main(void)
{
    int rank, out[4 * HALO] = {0}, in[4 * HALO];
    double sums[SUMS];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Bcast(out, 5, rank == 3 ? MPI_FLOAT : MPI_INT, 0, MPI_COMM_WORLD);
    for (int step = 0; step < STEPS; step++) {
        MPI_Pcontrol(1, "solve");
        lipsum(rank == 2 ? 0.2 : 0.05);
        MPI_Allreduce(c, sums, SUMS, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        MPI_Pcontrol(-1, "solve");
        MPI_Pcontrol(1, "halo");
        MPI_Sendrecv(out, HALO * (rank + 1), MPI_INT, (rank + 1) % 4, 0, in, 4 * HALO, MPI_INT,
                     (rank + 3) % 4, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Pcontrol(-1, "halo");
    }
    return MPI_Finalize();
}
