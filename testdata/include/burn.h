/* Plants a known amount of CPU time in the function that uses it. */
#pragma once
#include <time.h>

static inline double thread_seconds(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}

struct fire {
    double start, length, spun;
};

/* Returns how often to spin before the clock is read again, or 0 at the end. Reading it is a system
 * call, at which a busy core changes threads, and samples gather there. So each round takes an
 * eighth of what is left, which allows for a pace that changes several times over. */
static inline int stoke(struct fire *f)
{
    const double fewest = 6e5, most = 1e9;
    double spent = thread_seconds() - f->start;
    if (spent >= f->length)
        return 0;
    double spins = spent > 0 ? f->spun / spent * (f->length - spent) / 8 : 0;
    spins = spins < fewest ? fewest : spins > most ? most : spins;
    f->spun += spins;
    return (int)spins;
}

#define BURN(seconds)                                                                              \
    for (struct fire fire = {thread_seconds(), (seconds), 0}; fire.length > 0; fire.length = 0)    \
        for (int round_; (round_ = stoke(&fire));)                                                 \
            for (volatile int spins = 0; spins < round_; spins = spins + 1)

/* Keeps a function whole, and its call from becoming a jump. */
#define APART __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")
