#pragma once
#include "sample/sampler.h"

/* Appends a sample to the ring. Safe in a signal handler. Says whether
 * the sample was kept, and found the thread computing on its own stack. */
bool gp_capture(struct gp_sampler *s, const void *context, uint64_t cpu_nanos);
/* The same for the end of a call that has waited. */
void gp_capture_wait(struct gp_sampler *s, const void *context, const struct gp_wait *wait);
/* Returns where a copy of the stack begins. */
uintptr_t gp_stack_start(uintptr_t sp);
