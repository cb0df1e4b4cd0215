/* The least that the library takes for an MPI. */
__attribute__((visibility("default"))) int MPI_Init(void)
{
    return 0;
}
