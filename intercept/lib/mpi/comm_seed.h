#pragma once
#include "core/base.h"

struct gp_seed;

/* Returns the number of earlier uses. A new seed joins its parent's list, unless owner is NULL. */
uint64_t gp_seed_use(uint64_t value, struct gp_seed **owner);
void gp_seeds_free(struct gp_seed *first);
