/* Gives each of the program's threads its record of states. Only the start of the recording takes
 * a lock, the loader's. */
#include "core/source.h"

#include "state/blocking.h"
#include "state/wait.h"

static void start(void)
{
    enum { SECOND = 1000000000, USUAL_TICKS_A_NANOSECOND = 3 };
    uint64_t rate = gp_shared->header.rate;
    if (rate)
        gp_wait_period = (uint32_t)(SECOND / rate * (gp_use_tsc ? USUAL_TICKS_A_NANOSECOND : 1));
    gp_wrap_blocking_calls();
}

static void thread_begins(bool is_new)
{
    (void)is_new;
    if (gp_self.thread == &gp_self.overflow)
        return;
    struct gp_states *states = &gp_shared->states[gp_self.id];
    uint64_t now = gp_ticks();
    *states = (struct gp_states){.begun = now, .since = now};
    gp_current.state = GP_IN_WORK;
    if (!gp_self.thread->helper)
        gp_store(&gp_current.states, states);
}

static void thread_ends(void)
{
    struct gp_states *states = gp_current.states;
    if (!states)
        return;
    gp_store(&gp_current.frame, 0);
    gp_change_state(GP_IN_WORK, gp_ticks());
    gp_store(&gp_current.states, NULL);
    gp_store(&states->ended, states->since);
}

static void before_jump(void)
{
    gp_leave_wait(0);
}

static void forked(bool may_record_later)
{
    (void)may_record_later;
    gp_current = (struct gp_current){0};
}

const struct gp_source gp_state_source = {
    .function_behind = gp_blocking_call_behind,
    .recording_starts = start,
    .forked = forked,
    .thread_begins = thread_begins,
    .thread_ends = thread_ends,
    .before_jump = before_jump,
};
