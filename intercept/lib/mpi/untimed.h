#pragma once
#include "mpi/route.h"

/* Reads the user's setting and finds the clock. */
void gp_untimed_start(void);

/* Says whether a poll on a route may go untimed. The next then takes gp_quick_start's place. */
bool gp_may_go_untimed(const struct gp_quick *q);
void gp_untimed_begin(struct gp_quick *q);
/* Counts a poll that has found nothing, unless it may have been long. Any other must be given its
 * time by gp_untimed_end, and resumed. */
bool gp_untimed_count(const struct gp_quick *q);
void gp_untimed_end(struct gp_quick *q, bool missed);

/* In place of gp_cache_route, after a poll that took the slow path. */
void gp_sample_polls(const struct gp_call *c, gp_handle comm, int rank);

void gp_charge_untimed(void);

/* Before a timed call: gives the untimed polls since the last one their time. */
static inline void gp_charge_if_due(void)
{
    if (unlikely(gp_self.untimed.unsettled))
        gp_charge_untimed();
}
