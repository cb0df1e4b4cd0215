/* Plants CPU time and page faults for the counters. Rank 0 computes, and any other spins in a
 * barrier. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../include/burn.h"

#define SPIN(n) for (volatile int spins = 0; spins < (n); spins = spins + 1)
#define FAULT(times)                                                                               \
    size_t size = 64 * (size_t)getpagesize();                                                      \
    volatile char *pages = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);   \
    for (int i = 0; i < (times) / 64; i++) {                                                       \
        for (size_t at = 0; at < size; at += size / 64)                                            \
            pages[at] = 1;                                                                         \
        madvise((void *)pages, size, MADV_DONTNEED);                                               \
    }

static inline __attribute__((always_inline)) void one_part(void)
{
    SPIN(30000);
}

APART void three_parts(void)
{
    SPIN(90000);
}

/* The two change over some thousand times a second. The loops' speeds depend on where
 * they lie, so the truth is measured. */
APART void alternate(double seconds)
{
    double three = 0, one = 0;
    for (double now = thread_seconds(); three + one < seconds;) {
        three_parts();
        double middle = thread_seconds();
        one_part();
        three += middle - now;
        now = thread_seconds();
        one += now - middle;
    }
    printf("%f %f\n", three, one);
}

APART void fault_on_main(void)
{
    FAULT(64000);
}

APART void *fault_on_thread(void *unused)
{
    FAULT(128000);
    BURN(0.2);
    return unused;
}

/* As a reduction's operator it is MPI's, and otherwise the program's. */
APART void shared(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    BURN(0.15);
}

static void *brief(void *unused)
{
    return unused;
}

int main(int argc, char **argv)
{
    int rank, in = 0, out = 0;
    MPI_Init_thread(0, 0, MPI_THREAD_FUNNELED, &rank);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pthread_t thread;
    if (argc > 1 && !strcmp(argv[1], "churn")) {
        for (int i = 0; i < 2000; i++) {
            pthread_create(&thread, 0, brief, 0);
            pthread_join(thread, 0);
        }
        fault_on_main();
    } else if (argc == 1 && rank == 0) {
        alternate(1.2);
        fault_on_main();
        pthread_create(&thread, 0, fault_on_thread, 0);
        pthread_join(thread, 0);
        MPI_Op op;
        MPI_Op_create(shared, 1, &op);
        MPI_Reduce_local(&in, &out, 1, MPI_INT, op);
        shared(0, 0, 0, 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
