/* Keys and amounts are passed by address and read field by field. Copying a
 * struct just after setting its fields stalls the processor; at each
 * step of a wrapper, that would double its cost. */
#pragma once
#include "mpi/comm_table.h"

/* What one call moved. */
struct gp_moved {
    uint64_t sent, received;
    bool sized; /* it has a message size, even if that is 0 */
    bool message_sent, message_received;
};

static inline uint8_t gp_bit_length(uint64_t bytes)
{
    return bytes ? (uint8_t)(64 - __builtin_clzll(bytes)) : 0;
}

static inline uint8_t gp_size_class(const struct gp_moved *moved)
{
    return moved->sized ? gp_bit_length(moved->sent | moved->received) : GP_SIZE_NONE;
}

/* Adds a measured duration to a row that this thread writes. */
static inline void gp_add_time(struct gp_counts *row, uint64_t ticks)
{
    row->ticks += ticks;
    if (unlikely(~ticks > row->min_inverted))
        row->min_inverted = ~ticks;
    if (unlikely(ticks > row->max))
        row->max = ticks;
    row->timed++;
}

/* In each of these, the key's writer and size are ignored. A call that was not timed adds its ticks
 * to the sum alone. */
void gp_record(const struct gp_key *key, const struct gp_moved *moved, uint64_t ticks, bool timed);
/* Adds bytes to a call that was counted when it was made, with the peer now known. */
void gp_record_bytes(const struct gp_key *key, int32_t peer, const struct gp_moved *moved);
/* Returns the row to which gp_record has just added such a call, or NULL. */
struct gp_counts *gp_last_row(const struct gp_key *key, const struct gp_moved *moved);

/* How many rows have ever been made. */
uint64_t gp_rows_made(void);
/* These two are for freed communicators, whose rows no thread writes. The first adds what each has
 * taken to its place in loads. The second gives their calls to another. */
void gp_table_usage(const struct gp_comm_set *comms, struct gp_comm_usage *loads);
void gp_table_merge(const struct gp_comm_set *comms, uint16_t into);

/* Forgets the rows of an earlier segment. */
void gp_table_reset(void);
