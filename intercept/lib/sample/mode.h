#pragma once
#include "sample/sampler.h"

/* Returns the GP_MODE in which the tick found the thread that a signal has interrupted. */
uint8_t gp_mode_of(struct gp_sampler *s, const void *context);
