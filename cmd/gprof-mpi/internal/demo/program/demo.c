/* A deliberately imbalanced job: every rank smooths its strip of a ring of
 * cells, and the last but one has been given four times as many sweeps. */
#include <mpi.h>
#include <stdio.h>

enum { CELLS = 1 << 16, STEPS = 10, SWEEPS = 150 };

static double cells[CELLS + 2];

__attribute__((noinline)) static void smooth(int sweeps)
{
    for (int s = 0; s < sweeps; s++)
        for (int i = 1; i <= CELLS; i++)
            cells[i] = (cells[i - 1] + 2 * cells[i] + cells[i + 1]) / 4;
}

static void exchange_edges(int left, int right)
{
    MPI_Sendrecv(&cells[CELLS], 1, MPI_DOUBLE, right, 0, &cells[0], 1, MPI_DOUBLE, left, 0,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(&cells[1], 1, MPI_DOUBLE, left, 1, &cells[CELLS + 1], 1, MPI_DOUBLE, right, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int slow = size > 1 ? size - 2 : 0;
    if (rank == 0)
        printf("demo: rank %d of %d has four times the work of the others\n", slow, size);

    for (int i = 1; i <= CELLS; i++)
        cells[i] = 1 + (i + rank) % 7;
    for (int step = 0; step < STEPS; step++) {
        exchange_edges((rank + size - 1) % size, (rank + 1) % size);
        smooth(rank == slow ? 4 * SWEEPS : SWEEPS);
        double middle = cells[CELLS / 2];
        MPI_Allreduce(MPI_IN_PLACE, &middle, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    MPI_Finalize();
    return 0;
}
