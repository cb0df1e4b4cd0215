/* Takes no lock and allocates nothing. */
#include "state/current.h"

#include "core/clock.h"

GP_THREAD_LOCAL struct gp_current gp_current;

GP_SLOW void gp_notice_escape(uintptr_t sp, uint64_t ran_nanos)
{
    uintptr_t frame = gp_current.frame;
    if (!frame || !gp_current.states || !gp_on_own_stack(sp))
        return;
    if (gp_on_own_stack(frame) && frame >= sp && ((const uintptr_t *)frame)[1] == gp_current.canary)
        return;
    uint64_t now = gp_ticks();
    gp_current.frame = 0;
    gp_change_state(GP_IN_WORK,
                    gp_max(gp_sub_or_zero(now, gp_ticks_for(ran_nanos)), gp_current.states->since));
}
