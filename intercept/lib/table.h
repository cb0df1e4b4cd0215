/* Keys and amounts are passed by address and read field by field. Copying a
 * struct just after setting its fields stalls the processor; at each
 * step of a wrapper, that would double its cost. */
#pragma once
#include "base.h"

/* What one call moved. */
struct gp_moved {
    uint64_t sent, received;
    bool sized; /* it has a message size, even if that is 0 */
    bool message_sent, message_received;
};

/* In each of these, the key's writer and size are ignored. */
void gp_record(const struct gp_key *key, const struct gp_moved *moved, uint64_t ticks);
/* Adds bytes to a call that was counted when it was made, with the peer now known. */
void gp_credit(const struct gp_key *key, int32_t peer, const struct gp_moved *moved);
/* Counts a call whose duration is not known. */
void gp_record_untimed(const struct gp_key *key);

/* Forgets the rows of an earlier segment. */
void gp_table_reset(void);
