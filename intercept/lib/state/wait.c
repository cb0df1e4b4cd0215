/* Takes no lock and allocates nothing. */
#include "state/wait.h"

#include "core/source.h"

uint32_t gp_wait_period = UINT32_MAX;

/* The tally starts again from a random offset, so that the samples do not fall in with a loop. */
GP_SLOW void gp_sample_waits(uint8_t state, uint64_t ticks, uintptr_t frame, const char *callee)
{
    static GP_THREAD_LOCAL uint32_t offsets[GP_THREAD_STATES];
    uint64_t now = gp_ticks();
    if (ticks < gp_wait_period) {
        ticks += gp_current.unsampled[state] - offsets[state];
        offsets[state] = (uint32_t)(gp_hash(now, 0) % (gp_wait_period / 2));
        gp_current.unsampled[state] = offsets[state];
    }
    struct gp_wait wait = {ticks, now, frame, callee, state};
    GP_CALL_SOURCES(has_waited, &wait);
}
