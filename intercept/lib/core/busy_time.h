/* Adds up, in one word and without a lock, the time in which any thread is in some state.
 * Header.Busy in package layout describes the word. */
#pragma once
#include "core/base.h"

enum { GP_BUSY_THREADS = (1 << GP_BUSY_BITS) - 1 };

static inline uint64_t gp_busy_encode(uint64_t ticks)
{
    return ticks >> GP_BUSY_SHIFT << GP_BUSY_BITS;
}

/* The clock is read inside the loops so that busy intervals never overlap. */
static inline uint64_t gp_busy_begin(uint64_t *word)
{
    for (uint64_t old = gp_load(word);;) {
        uint64_t now = gp_ticks();
        if (gp_compare_swap(word, &old,
                            old + 1 - (old & GP_BUSY_THREADS ? 0 : gp_busy_encode(now))))
            return now;
    }
}

/* Ends this thread's part in a busy interval: at the given time, or now if that is 0. */
static inline uint64_t gp_busy_end(uint64_t *word, uint64_t at)
{
    for (uint64_t old = gp_load(word);;) {
        uint64_t now = at ? at : gp_ticks(), inside = old & GP_BUSY_THREADS;
        if (!inside ||
            gp_compare_swap(word, &old, old - 1 + (inside == 1 ? gp_busy_encode(now) : 0)))
            return now;
    }
}

static inline uint64_t gp_busy_ticks(uint64_t word, uint64_t now)
{
    if (word & GP_BUSY_THREADS)
        word += gp_busy_encode(now);
    return word >> GP_BUSY_BITS << GP_BUSY_SHIFT;
}
