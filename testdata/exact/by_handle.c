/* Links no MPI, and calls it as Julia and ctypes do: through dlsym on the library's own handle.
 * Its arguments are that library, and "deep" for RTLD_DEEPBIND or "global". Rank 1 is late by a
 * tenth of a second for each of 5 barriers. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define CALL(name, ...) ((__typeof__(name) *)dlsym(library, #name))(__VA_ARGS__)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int flags = strcmp(argv[2], "deep") ? RTLD_GLOBAL : RTLD_GLOBAL | RTLD_DEEPBIND, rank;
    void *library = dlopen(argv[1], RTLD_LAZY | flags);
    if (!library)
        return fprintf(stderr, "%s\n", dlerror());
#ifdef OPEN_MPI
    MPI_Comm world = dlsym(library, "ompi_mpi_comm_world");
#else
    MPI_Comm world = MPI_COMM_WORLD;
#endif
    CALL(MPI_Init, NULL, NULL);
    CALL(MPI_Comm_rank, world, &rank);
    for (int i = 0; i < 5; i++) {
        if (rank == 1)
            usleep(100000);
        CALL(MPI_Barrier, world);
    }
    return CALL(MPI_Finalize, );
}
