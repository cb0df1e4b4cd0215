/* Takes no lock and allocates nothing. */
#include "state/current.h"

#include "core/clock.h"

GP_THREAD_LOCAL struct gp_current gp_current;
bool gp_follows_openmp;

GP_NOT_MPI void gp_leave_wait(uint64_t ran_nanos)
{
    if (!gp_current.frame || !gp_current.states)
        return;
    uint64_t left = gp_sub_or_zero(gp_ticks(), gp_ticks_for(ran_nanos));
    gp_store(&gp_current.frame, 0);
    gp_change_state(GP_IN_WORK, gp_max(left, gp_current.states->since));
}

GP_SLOW void gp_notice_escape(uintptr_t sp, uint64_t ran_nanos)
{
    uintptr_t frame = gp_current.frame;
    if (!frame || !gp_on_own_stack(sp))
        return;
    bool is_intact =
        gp_on_own_stack(frame) && frame >= sp && ((const uintptr_t *)frame)[1] == gp_current.canary;
    if (!is_intact)
        gp_leave_wait(ran_nanos);
}
