/* Prints the nanoseconds that a parallel region of two threads, a free lock and a write take: the
 * median of many short rounds. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>

#include "../include/clocks.h"

enum { ROUNDS = 201 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static volatile int sink;
static int file;

static void region(void)
{
#pragma omp parallel num_threads(2)
    __asm__ volatile("");
}

static void lock(void)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
}

static void critical(void)
{
#pragma omp critical
    sink = 1;
}

static void small_write(void)
{
    if (write(file, &file, 0) != 0)
        abort();
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void measure(const char *name, void (*call)(void), int repeats)
{
    double nanos[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double start = wall_seconds();
        for (int i = 0; i < repeats; i++)
            call();
        nanos[round] = 1e9 * (wall_seconds() - start) / repeats;
    }
    qsort(nanos, ROUNDS, sizeof *nanos, rising);
    printf("%s %f\n", name, nanos[ROUNDS / 2]);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    /* Writing no bytes leaves the kernel little to do, and so little noise. */
    file = open("empty.dat", O_WRONLY | O_CREAT, 0644);
    measure("mutex", lock, 50000);
    measure("critical", critical, 50000);
    measure("write", small_write, 5000);
    measure("region", region, 1000);
    MPI_Finalize();
    return 0;
}
