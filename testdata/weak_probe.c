/* Uses MPI only if it is there, and here it must not be. */
__attribute__((weak)) int MPI_Init(int *argc, char ***argv);

int main(int argc, char **argv)
{
    return MPI_Init ? 100 + MPI_Init(&argc, &argv) : 0;
}
