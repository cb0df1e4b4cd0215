/* On two ranks, each writes 1,000 + 300 + 70 + 16 bytes to one file with MPI-IO, and reads 1,000 +
 * 200 + 40 of them back. Rank 0 also writes 64 bytes to a file of its own. */
#include <mpi.h>

int main(int argc, char **argv)
{
    static char data[1000];
    int rank;
    MPI_File file;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Offset at = (MPI_Offset)2000 * rank;
    MPI_File_open(MPI_COMM_WORLD, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, at, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_write_at(file, at + 1000, data, 300, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, at + 1300, data, 70, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_write_at_all_begin(file, at + 1370, data, 2, MPI_DOUBLE);
    MPI_File_write_at_all_end(file, data, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_File_read_at(file, at, data, 1000, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_iread_at(file, at, data, 200, MPI_BYTE, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_read_at_all_begin(file, at, data, 40, MPI_BYTE);
    MPI_File_read_at_all_end(file, data, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    if (rank == 0) {
        MPI_File_open(MPI_COMM_SELF, "own.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                      &file);
        MPI_File_write(file, data, 64, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
    MPI_Finalize();
    return 0;
}
