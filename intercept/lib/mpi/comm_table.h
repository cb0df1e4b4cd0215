#pragma once
#include "core/base.h"

/* Stores a communicator's record and returns its index, or GP_COMM_FOLDED if there is no room.
 * The caller has the first reference to it. */
uint16_t gp_comm_table_add(const struct gp_comm *record);

/* A record is freed when the communicator and all its windows and files are. */
void gp_comm_table_hold(uint16_t index);
void gp_comm_table_drop(uint16_t index);
/* How many have ever been freed, and the place of one in that order. */
uint64_t gp_comms_freed(void);
uint64_t gp_comm_freed_as(uint16_t index);

/* A set of indexes. */
struct gp_comm_set {
    uint64_t words[GP_MAX_COMMS / 64];
};

static inline bool gp_comm_set_has(const struct gp_comm_set *set, uint16_t index)
{
    return index < GP_MAX_COMMS && set->words[index / 64] >> index % 64 & 1;
}

static inline void gp_comm_set_add(struct gp_comm_set *set, uint16_t index)
{
    if (index < GP_MAX_COMMS)
        set->words[index / 64] |= (uint64_t)1 << index % 64;
}

/* Lets new communicators have the merged records to which nothing refers. */
void gp_comm_table_reuse(const struct gp_comm_set *in_use);

/* What a communicator has used: time in calls, and rows and lanes. */
struct gp_comm_usage {
    uint64_t ticks;
    uint32_t records;
};
