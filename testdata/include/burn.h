/* Plants a known amount of CPU time in the function that uses it. */
#pragma once
#include "clocks.h"

struct burn {
    double start, seconds, spins;
};

/* Returns how often to spin before the clock is read again, or 0 at the end. Each round takes an
 * eighth of what is left, which allows for a pace that changes several times over, but more than a
 * kernel tick: a busy core changes threads when this clock is read, so a thread that reads it
 * often is never running at the tick, when samples are taken. */
static inline int next_round(struct burn *b)
{
    const double fewest = 1e5, most = 1e9, over_a_tick = 0.006;
    double spent = thread_seconds() - b->start, left = b->seconds - spent;
    if (left <= 0)
        return 0;
    double round = left < 2 * over_a_tick ? left : over_a_tick + left / 8;
    double spins = spent > 0 ? b->spins / spent * round : 0;
    spins = spins < fewest ? fewest : spins > most ? most : spins;
    b->spins += spins;
    return (int)spins;
}

#define BURN(time)                                                                                 \
    for (struct burn burn_ = {thread_seconds(), (time), 0}; burn_.seconds > 0; burn_.seconds = 0)  \
        for (int round_; (round_ = next_round(&burn_));)                                           \
            for (volatile int spins = 0; spins < round_; spins = spins + 1)

/* Keeps a function whole, and its call from becoming a jump. */
#define APART __attribute__((noinline))
#define NO_TAIL_CALL() __asm__ volatile("")
