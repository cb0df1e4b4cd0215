/* With -DPLUGIN, a library that makes some barriers in the MPI that it links. With -DSTUB, one
 * that holds a serial stand-in for MPI. Otherwise a program
 * without MPI, whose arguments are such libraries, each followed by a number of barriers. It loads
 * them all privately, and then runs those whose number is not 0. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef PLUGIN
#include <mpi.h>

int run(long barriers)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length, failed = MPI_Init(NULL, NULL);
    for (long i = 0; i < barriers; i++)
        failed |= MPI_Barrier(MPI_COMM_WORLD);
    MPI_Get_library_version(version, &length);
    printf("%.5s made %ld barriers\n", version, barriers);
    return failed | MPI_Finalize();
}
#elif defined(STUB)
int MPI_Init(int *argc, char ***argv)
{
    return argc && !argv;
}

int MPI_Finalize(void)
{
    return 0;
}

int MPI_Barrier(int comm)
{
    return comm;
}

int run(long barriers)
{
    int failed = MPI_Init(NULL, NULL);
    for (long i = 0; i < barriers; i++)
        failed |= MPI_Barrier(0);
    return failed | MPI_Finalize();
}
#else
int main(int argc, char **argv)
{
    void *plugins[argc];
    for (int i = 1; i + 1 < argc; i += 2)
        if (!(plugins[i] = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL)))
            return fprintf(stderr, "%s\n", dlerror());
    int failed = 0;
    for (int i = 1; i + 1 < argc; i += 2) {
        long barriers = strtol(argv[i + 1], NULL, 10);
        if (barriers)
            failed |= ((int (*)(long))dlsym(plugins[i], "run"))(barriers);
    }
    return failed;
}
#endif
