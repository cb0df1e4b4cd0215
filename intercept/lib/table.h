#pragma once
#include "base.h"

/* Adds to the row for key, whose writer is filled in here. */
void gp_table_add(struct gp_key key, const struct gp_counts *amount);
/* Adds one call that took ticks. */
void gp_table_add_call(struct gp_key key, uint64_t ticks, struct gp_counts *amount);
/* Forgets the rows of an earlier segment. */
void gp_table_reset(void);

static inline uint32_t gp_size_class(uint64_t bytes)
{
    return bytes ? 64 - (uint32_t)__builtin_clzll(bytes) : 0;
}
