/* With -DCALLER=name, a library whose function of that name makes some barriers. Otherwise a
 * program that loads two such libraries by turns, so that each takes the other's place: ./first.so
 * for 3 barriers and ./second.so for 5, ROUNDS times. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#ifdef CALLER
void CALLER(int barriers)
{
    for (volatile int i = 0; i < barriers; i++)
        MPI_Barrier(MPI_COMM_WORLD);
}
#else
enum { ROUNDS = 1500 };

static void *visit(const char *file, const char *name, int barriers)
{
    void *library = dlopen(file, RTLD_NOW), *function = dlsym(library, name);
    ((void (*)(int))function)(barriers);
    dlclose(library);
    return function;
}

int main(void)
{
    int same = 0;
    MPI_Init(NULL, NULL);
    for (int i = 0; i < ROUNDS; i++)
        same += visit("./first.so", "in_first", 3) == visit("./second.so", "in_other", 5);
    printf("%s\n", same ? "one address" : "two addresses");
    return MPI_Finalize();
}
#endif
