/* A tool that passes calls on with dlsym, as Darshan does, and not by their PMPI names. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

static int seen;

int MPI_Init(int *argc, char ***argv)
{
    return NEXT(MPI_Init)(argc, argv);
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    int result = NEXT(MPI_Allreduce)(in, out, count, type, op, comm);
    seen++;
    return result;
}

int MPI_Finalize(void)
{
    printf("the other tool saw %d\n", seen);
    return NEXT(MPI_Finalize)();
}
