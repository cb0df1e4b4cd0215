#pragma once
#include "core/base.h"

/* Chooses the clock, and notes it in the header. */
void gp_clock_start(struct gp_header *h);
/* Whether gp_read_clock needs no system call. */
bool gp_clock_is_quick(void);
/* Converts nanoseconds, by the clock's rate since recording began. Safe in a signal handler. */
uint64_t gp_ticks_for(uint64_t nanos);
