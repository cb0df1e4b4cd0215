/* Times the wait for a critical section or a lock of OpenMP's. A runtime cannot be asked whether
 * one is free, and two timestamps cost more than taking it. So a thread times its locks only while
 * they have lately kept it waiting. Otherwise it reads the kernel's coarse clock, which catches any
 * wait that outlasts a step. Takes no lock of its own, and allocates nothing. */
#pragma once
#include "core/coarse.h"
#include "state/wait.h"

struct gp_locking {
    uint64_t start; /* in ticks while it times, and else on the coarse clock */
    uint32_t timed_left;
    bool has_begun; /* its first locks are timed */
};

GP_EXTERN GP_THREAD_LOCAL struct gp_locking gp_locking;

void gp_lock_was_slow(uintptr_t frame, const char *callee);

static GP_INLINE void gp_acquiring(void)
{
    gp_locking.start = unlikely(gp_locking.timed_left) ? gp_ticks() : gp_coarse_now();
    gp_current.acquiring = true;
}

static GP_INLINE void gp_acquired(uintptr_t frame, const char *callee)
{
    gp_current.acquiring = false;
    if (unlikely(gp_locking.timed_left || !gp_locking.has_begun ||
                 gp_locking.start != gp_coarse_now()))
        gp_lock_was_slow(frame, callee);
}
