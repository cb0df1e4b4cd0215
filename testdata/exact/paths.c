/* Calls MPI by ways that are hard to tell apart. test/mpitest/paths.go has the calls that each way makes.
 */
#include <mpi.h>
#include <pthread.h>
#include <stdlib.h>

#include "../include/burn.h"
#include "../include/scenes.h"

/* Of paths_library.c. */
void library_sum(void);
void library_jump(void);
void library_each(void (*visit)(void));

/* Each use differs, so that the compiler merges no functions. */
static volatile int used;
#define AFTERWARDS (used = __LINE__)

APART void meet(void)
{
    MPI_Barrier(MPI_COMM_SELF); /* meet */
    AFTERWARDS;
}

APART void left(void)
{
    meet();
    AFTERWARDS;
}

APART void right(void)
{
    meet();
    AFTERWARDS;
}

/* Both callers leave the call at the same depth. */
SCENE(by_turns)
{
    for (int i = 0; i < 300; i++)
        (i % 3 ? left : right)();
    AFTERWARDS;
}

APART void sized(int size)
{
    volatile char room[size] __attribute__((aligned(64)));
    room[0] = 1;
    meet();
    used = room[0] != 0;
}

APART void shallow(int size)
{
    sized(size + 1024);
    AFTERWARDS;
}

APART void deep(int size)
{
    volatile char room[1024] = {0};
    sized(size);
    used = room[0] != 0;
}

/* Old return addresses stay behind in the arrays. */
SCENE(arrays)
{
    for (int size = 1; size <= 400; size++) {
        shallow(size);
        deep(size);
        deep(size + 16);
    }
    AFTERWARDS;
}

APART void descend(int levels)
{
    if (levels)
        descend(levels - 1);
    else
        meet();
    AFTERWARDS;
}

SCENE(recursion)
{
    descend(used * 0 + 2);
    descend(used * 0 + 1000);
    AFTERWARDS;
}

static void *worker(void *unused)
{
    left();
    AFTERWARDS;
    return unused;
}

SCENE(threads)
{
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, worker, NULL);
        pthread_join(thread, NULL);
    }
}

APART void jumps(void)
{
    AFTERWARDS;
    MPI_Barrier(MPI_COMM_SELF); /* jumps */
}

APART void jumps_on(void)
{
    AFTERWARDS;
    jumps();
}

APART void jumps_to_library(void)
{
    AFTERWARDS;
    library_sum(); /* jumps_to_library */
}

APART void jumps_either_way(int first)
{
    static int size;
    if (first)
        MPI_Barrier(MPI_COMM_WORLD); /* first_way */
    else
        MPI_Comm_size(MPI_COMM_WORLD, &size); /* second_way */
}

SCENE(tails)
{
    jumps();
    jumps_on();
    jumps_to_library();
    for (int i = 0; i < 5; i++)
        jumps_either_way(used * 0 + i % 2);
    AFTERWARDS;
}

SCENE(libraries)
{
    library_sum();  /* sum */
    library_jump(); /* jump */
    library_each(left);
    AFTERWARDS;
}

/* Each leaf of the tree has a path of its own. */
APART void branch(int levels)
{
    if (levels) {
        branch(levels - 1);
        AFTERWARDS;
        branch(levels - 1);
    } else {
        meet();
    }
    AFTERWARDS;
}

SCENE(too_many)
{
    branch(used * 0 + 16);
    AFTERWARDS;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    for (int i = 1; i < argc; i++)
        if (!play(argv[i]))
            abort();
    MPI_Finalize();
    return 0;
}
