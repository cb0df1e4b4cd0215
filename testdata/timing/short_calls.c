/* Makes a call that takes no time after each millisecond or two of work, on a core that a second
 * thread wants too. It prints in how many of them it lost the core. */
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>

enum { CALLS = 200 };

static atomic_int working = 1;

static void *compete(void *unused)
{
    while (working)
        ;
    return unused;
}

static long preemptions(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

static void work(void)
{
    for (double until = MPI_Wtime() + 0.0013; MPI_Wtime() < until;)
        ;
}

int main(void)
{
    int provided, rank, lost = 0;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pthread_t rival;
    pthread_create(&rival, NULL, compete, NULL);
    for (int i = 0; i < CALLS; i++) {
        work();
        long before = preemptions();
        if (i % 2)
            MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        else
            MPI_Send(&rank, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        lost += preemptions() != before;
    }
    working = 0;
    pthread_join(rival, NULL);
    printf("%d\n", lost);
    return MPI_Finalize();
}
