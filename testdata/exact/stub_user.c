/* Uses stub_mpi.c, and fails unless arguments and results pass unchanged. */
int MPI_Init(int *argc, char ***argv);
int MPI_Send(const void *buffer, int count, int type, int dest, int tag, int comm);
int MPI_Finalize(void);

int main(int argc, char **argv)
{
    if (MPI_Init(&argc, &argv) != 0 || MPI_Send(argv, 1, 20, 300, 4000, 50000) != 54321 ||
        MPI_Send(argv, 5, -5, 0, 0, 0) != 0)
        return 1;
    return MPI_Finalize();
}
