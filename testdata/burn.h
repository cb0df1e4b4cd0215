/* Plants a known amount of CPU time in the function that uses it. The clock is
 * read seldom, so that reading it takes no share. */
#pragma once
#include <time.h>

static inline double thread_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

#define BURN(seconds)                                                                              \
    for (double until = thread_seconds() + (seconds); thread_seconds() < until;)                   \
        for (volatile int spins = 0; spins < 600000; spins = spins + 1)

/* Keeps a function whole, and its call from becoming a jump. */
#define APART __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")
