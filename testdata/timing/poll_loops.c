/* Loops of polls whose time is known, on one rank. Link it with slow_probe.c. It prints each loop's
 * function, its calls, and the seconds in them, and measures how long it was off the CPU. */
#include <mpi.h>

#include "../include/clocks.h"

enum { SHORT = 200, MEDIUM = 100000, LONG = 40000000 }; /* nanoseconds */

extern double probe_seconds;
static int polls, flag;

#define POLL(nanos) MPI_Iprobe(MPI_ANY_SOURCE, nanos, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE)
#define LOOP(name) __attribute__((noinline)) static void name(void)

static void work(int nanos)
{
    for (double end = MPI_Wtime() + nanos * 1e-9; MPI_Wtime() < end;)
        ;
}

/* The compiler must not split a loop into one call site for each length. */
static int either(int rare, int nanos)
{
    volatile int chosen = rare ? nanos : SHORT;
    return chosen;
}

LOOP(tight)
{
    for (int i = 0; i < polls; i++)
        POLL(SHORT);
}

LOOP(with_work)
{
    for (int i = 0; i < polls; i++) {
        POLL(SHORT);
        work(i % 8 * 100);
    }
}

LOOP(in_bursts)
{
    for (int i = 0; i < polls; i++) {
        POLL(SHORT);
        if (i % 1000 == 999)
            work(3 * MEDIUM);
    }
}

LOOP(every_eighth_longer)
{
    for (int i = 0; i < polls; i++)
        POLL(either(i % 8 == 7, 4 * SHORT));
}

LOOP(some_medium)
{
    for (int i = 0; i < polls; i++)
        POLL(either(i % 1000 == 999, MEDIUM));
}

/* These are 4% of the loop's time, and as long as an interrupt. */
LOOP(some_like_interrupts)
{
    for (int i = 0; i < polls; i++)
        POLL(either(i % 1000 == 999, 50 * SHORT));
}

LOOP(one_long)
{
    for (int i = 0; i < polls; i++)
        POLL(either(i == polls / 2, LONG));
}

LOOP(one_long_gap)
{
    for (int i = 0; i < polls; i++) {
        POLL(SHORT);
        if (i == polls / 2)
            work(10 * LONG);
    }
}

int main(int argc, char **argv)
{
    // clang-format off
#define ROW(name) {#name, name}
    // clang-format on
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {ROW(tight),       ROW(with_work),
                 ROW(in_bursts),   ROW(every_eighth_longer),
                 ROW(some_medium), ROW(some_like_interrupts),
                 ROW(one_long),    ROW(one_long_gap)};
    polls = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 500000;
    MPI_Init(&argc, &argv);
    for (size_t i = 0; i < sizeof loops / sizeof loops[0]; i++) {
        probe_seconds = 0;
        double off_cpu = wall_seconds() - thread_seconds();
        loops[i].run();
        measured(0, loops[i].name, wall_seconds() - thread_seconds() - off_cpu);
        MPI_Barrier(MPI_COMM_WORLD);
        printf("%s %d %f\n", loops[i].name, polls, probe_seconds);
    }
    return MPI_Finalize();
}
