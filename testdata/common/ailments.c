/* Jobs of 2 ranks with the ailment that the argument names, or with none. */
#include <mpi.h>
#include <pthread.h>
#include <string.h>

#include "../include/burn.h"

#define WORLD MPI_COMM_WORLD
static int rank, flag;
static double out[1 << 12], in[1 << 12];

static void *work(void *unused)
{
    BURN(0.25);
    return unused;
}

static void exchange(int count)
{
    MPI_Sendrecv(out, count, MPI_DOUBLE, 1 - rank, 0, in, count, MPI_DOUBLE, 1 - rank, 0, WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &flag);
    MPI_Comm_rank(WORLD, &rank);
    if (!strcmp(argv[1], "tiny")) {
        for (double start = MPI_Wtime(); in[0] < 0.5;) {
            for (int i = 0; i < 10000; i++)
                exchange(1);
            out[0] = MPI_Wtime() - start;
            MPI_Allreduce(out, in, 1, MPI_DOUBLE, MPI_MAX, WORLD);
        }
    } else if (!strcmp(argv[1], "polling")) {
        for (double start = MPI_Wtime(); MPI_Wtime() < start + 0.5;)
            MPI_Iprobe(MPI_ANY_SOURCE, 0, WORLD, &flag, MPI_STATUS_IGNORE);
    } else if (!strcmp(argv[1], "threads")) {
        pthread_t thread;
        pthread_create(&thread, NULL, work, NULL);
        work(NULL);
        pthread_join(thread, NULL);
    } else if (!strcmp(argv[1], "healthy")) {
        for (int i = 0; i < 8; i++) {
            BURN(0.1);
            exchange(1 << 12);
        }
    }
    return MPI_Finalize();
}
