/* Adds up, in one word and without a lock, the time in which any thread is in some state.
 * Header.Busy in package layout describes the word. */
#pragma once
#include "base.h"

enum { GP_STRETCH_THREADS = (1 << GP_BUSY_BITS) - 1 };

static inline uint64_t gp_stretch_time(uint64_t ticks)
{
    return ticks >> GP_BUSY_SHIFT << GP_BUSY_BITS;
}

/* The clock is read inside the loops so that stretches never overlap. */
static inline uint64_t gp_stretch_begin(uint64_t *word)
{
    for (uint64_t old = gp_load(word);;) {
        uint64_t now = gp_ticks();
        if (gp_swap_if(word, &old, old + 1 - (old & GP_STRETCH_THREADS ? 0 : gp_stretch_time(now))))
            return now;
    }
}

/* Ends this thread's part in a stretch: at the given time, or now if that is 0. */
static inline uint64_t gp_stretch_end(uint64_t *word, uint64_t at)
{
    for (uint64_t old = gp_load(word);;) {
        uint64_t now = at ? at : gp_ticks(), inside = old & GP_STRETCH_THREADS;
        if (!inside || gp_swap_if(word, &old, old - 1 + (inside == 1 ? gp_stretch_time(now) : 0)))
            return now;
    }
}

static inline uint64_t gp_stretch_ticks(uint64_t word, uint64_t now)
{
    if (word & GP_STRETCH_THREADS)
        word += gp_stretch_time(now);
    return word >> GP_BUSY_BITS << GP_BUSY_SHIFT;
}
