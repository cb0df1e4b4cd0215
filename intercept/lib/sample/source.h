#pragma once
#include "sample/sampler.h"

/* Takes a sample of the calling thread, which has just waited, if that is sampled at all. */
void gp_sample_wait(const struct gp_wait *wait);
