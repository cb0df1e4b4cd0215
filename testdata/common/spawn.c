/* One rank spawns two of itself, and broadcasts 20 bytes to them. */
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Comm other;
    int data[5] = {0}, root = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_spawn(argv[0], MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other,
                       MPI_ERRCODES_IGNORE);
        root = MPI_ROOT;
    }
    MPI_Bcast(data, 5, MPI_INT, root, other);
    MPI_Comm_disconnect(&other);
    return MPI_Finalize();
}
