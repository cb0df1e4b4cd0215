/* Times the calls in which a thread waits or does I/O, and samples their stacks. All of this is
 * safe in a signal handler. */
#pragma once
#include "state/current.h"

#define GP_FRAME ((uintptr_t)__builtin_frame_address(0))

/* About a sampling period, in ticks. */
GP_EXTERN uint32_t gp_wait_period;

void gp_sample_waits(uint8_t state, uint64_t ticks, uintptr_t frame, const char *callee);

/* After a call that has spent some ticks in a state. One of a sampling period or more gets a
 * sample. Shorter ones add up until one of them stands for all. */
static inline void gp_note_wait(uint8_t state, uint64_t ticks, uintptr_t frame, const char *callee)
{
    if (likely(gp_current.unsampled[state] + ticks < gp_wait_period))
        gp_current.unsampled[state] += (uint32_t)ticks;
    else
        gp_sample_waits(state, ticks, frame, callee);
}

/* Whether the thread's calls are the program's own, and not those of MPI or a GPU's driver. */
static GP_INLINE bool gp_acts_for_program(void)
{
    return !gp_self.blocked && !gp_on_behalf_of_mpi();
}

/* Whether the program's thread is at work. In any other state, that covers what it calls. */
static GP_INLINE bool gp_can_wait(uintptr_t frame)
{
    if (unlikely(gp_current.frame))
        gp_notice_escape(frame, 0);
    return gp_current.states && gp_current.state == GP_IN_WORK;
}

/* These two go around the call, in the wrapper whose frame is given. The second returns its ticks.
 */
static GP_INLINE void gp_wait_begins(uint8_t state, uintptr_t frame)
{
    gp_current.canary = ((const uintptr_t *)frame)[1];
    gp_change_state(state, gp_ticks());
    gp_store(&gp_current.frame, frame);
}

static GP_INLINE uint64_t gp_wait_ends(uint8_t state, uintptr_t frame, const char *callee)
{
    gp_store(&gp_current.frame, 0);
    /* A signal's handler may have forked, or gone on in another context. */
    if (unlikely(!gp_current.states || gp_current.state != state))
        return 0;
    uint64_t ticks = gp_change_state(GP_IN_WORK, gp_ticks());
    gp_note_wait(state, ticks, frame, callee);
    return ticks;
}

/* For a call that is known to have been a wait only once it is over. */
static inline void gp_has_waited(uint8_t state, uint64_t ticks, uintptr_t frame, const char *callee)
{
    if (gp_current.states && gp_current.state == GP_IN_WORK) {
        gp_current.states->ticks[state] += ticks;
        gp_note_wait(state, ticks, frame, callee);
    }
}
