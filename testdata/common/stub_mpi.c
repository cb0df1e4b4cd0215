/* A serial stand-in for MPI, as some solvers ship: no PMPI names, and handles of its own. */
int MPI_Init(int *argc, char ***argv)
{
    return argc && !argv;
}

int MPI_Send(const void *buffer, int count, int type, int dest, int tag, int comm)
{
    return buffer ? count + type + dest + tag + comm : -1;
}

int MPI_Finalize(void)
{
    return 0;
}
