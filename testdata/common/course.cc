// Stands in for a course's program. The student's ID chooses the slow rank, the call in which the
// others wait for it, and the kernel behind the branch in lipsum.
#include <mpi.h>

#include <cstdio>
#include <cstdlib>

namespace
{
// About 1 GB in all, of which a run touches a part.
constexpr int side = 6000, rows = 1 << 20, per_row = 8, width = 4;
double a[side][side], b[side][side], c[side][side];
int row_start[rows + 1], column[rows * per_row], value[rows * per_row];
int factor[rows][width], product[rows][width];

constexpr int used_side = 160, used_rows = 1 << 16;

void fill(bool dense, unsigned long long seed)
{
    auto next = [&seed] { return (seed = seed * 6364136223846793005U + 1) >> 40; };
    for (int i = 0; dense && i < used_side; i++)
        for (int j = 0; j < used_side; j++)
            a[i][j] = b[j][i] = static_cast<double>(next()) / 1e7;
    for (int i = 0; !dense && i < used_rows; i++) {
        row_start[i + 1] = row_start[i] + 1 + static_cast<int>(next() % per_row);
        for (int k = row_start[i]; k < row_start[i + 1]; k++) {
            column[k] = static_cast<int>(next() % used_rows);
            value[k] = factor[i][k % width] = static_cast<int>(next() % 9);
        }
    }
}
} // namespace

__attribute__((noinline)) double lipsum(bool dense, int rounds)
{
    for (int round = 0; round < rounds; round++)
        if (dense)
            for (int i = 0; i < used_side; i++)
                for (int j = 0; j < used_side; j++)
                    for (int k = 0; k < used_side; k++)
                        c[i][j] += a[i][k] * b[k][j];
        else
            for (int pass = 0; pass < 4; pass++)
                for (int i = 0; i < used_rows; i++)
                    for (int k = row_start[i]; k < row_start[i + 1]; k++)
                        for (int j = 0; j < width; j++)
                            product[i][j] += value[k] * factor[column[k]][j];
    return c[1][1] + product[1][1];
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (argc != 2 || size != 8) {
        std::fputs("usage: mpirun -n 8 ./main ID\n", stderr);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    unsigned long long id = std::strtoull(argv[1], nullptr, 10);
    bool slow = id % 8 == static_cast<unsigned>(rank), dense = id / 8 % 2 == 0;
    MPI_Bcast(&id, 1, MPI_UNSIGNED_LONG_LONG, 0, MPI_COMM_WORLD);
    fill(dense, id);
    double mine = 0, all[8] = {0};
    for (int step = 0; step < 3; step++) {
        mine = lipsum(dense, slow ? 90 : 6);
        if (id % 3 == 0)
            MPI_Barrier(MPI_COMM_WORLD);
        else if (id % 3 == 1)
            MPI_Allreduce(&mine, all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        else
            MPI_Allgather(&mine, 1, MPI_DOUBLE, all, 1, MPI_DOUBLE, MPI_COMM_WORLD);
    }
    MPI_Reduce(&mine, all, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (rank == 0)
        std::printf("checksum %g\n", all[0]);
    MPI_Finalize();
}
