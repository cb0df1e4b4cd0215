#pragma once
#include "mpi/call.h"

/* After a call that tests for something, and says whether it was found. */
void gp_polled(struct gp_call *c, int found);
/* For an event that comes while polls have been finding nothing. */
void gp_end_streak(const struct gp_call *c);
