/* Takes no lock and allocates nothing. */
#include "openmp/lock.h"

#include "core/clock.h"
#include "core/system.h"

GP_THREAD_LOCAL struct gp_locking gp_locking;

enum {
    /* A lock that is free takes fewer ticks than this. */
    FREE_TICKS = 200,
    FIRST_TIMED = 1024,
    /* A wait pays for one more timed lock with so many of its ticks. */
    TICKS_FOR_EACH = 32,
    MOST_TIMED = 1 << 20,
};

static uint64_t nanos_of(uint64_t coarse)
{
    return (coarse >> 30) * 1000000000 + coarse % (1 << 30);
}

/* One step of the coarse clock may have fallen into a call of any length. */
static uint64_t ticks_by_coarse_clock(void)
{
    uint64_t steps = gp_sub_or_zero(nanos_of(gp_coarse_checked()), nanos_of(gp_locking.start));
    uint64_t tick = gp_tick_nanos();
    return steps > tick + tick / 2 ? gp_ticks_for(steps) : 0;
}

GP_NOT_MPI void gp_lock_was_slow(uintptr_t frame, const char *callee)
{
    bool timed = gp_locking.timed_left;
    uint64_t ticks = 0, left = FIRST_TIMED;
    if (timed) {
        ticks = gp_sub_or_zero(gp_ticks(), gp_locking.start);
        left = gp_locking.timed_left - 1;
    } else if (gp_current.states) {
        ticks = ticks_by_coarse_clock();
    }
    if (ticks > FREE_TICKS) {
        left += ticks / TICKS_FOR_EACH;
        if (gp_acts_for_program())
            gp_has_waited(GP_IN_CRITICAL, ticks, frame, callee);
    }
    gp_locking.timed_left = (uint32_t)gp_min(left, MOST_TIMED);
    gp_locking.has_begun = true;
}
