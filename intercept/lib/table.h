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

/* The bit length of the message's size. */
static inline uint8_t gp_size_class(const struct gp_moved *moved)
{
    uint64_t bytes = moved->sent | moved->received;
    if (!moved->sized)
        return GP_SIZE_NONE;
    return bytes ? (uint8_t)(64 - __builtin_clzll(bytes)) : 0;
}

/* In each of these, the key's writer and size are ignored. */
void gp_record(const struct gp_key *key, const struct gp_moved *moved, uint64_t ticks);
/* Adds bytes to a call that was counted when it was made, with the peer now known. */
void gp_credit(const struct gp_key *key, int32_t peer, const struct gp_moved *moved);
/* Counts a call whose duration is not known. */
void gp_record_untimed(const struct gp_key *key);

/* Lists the file that holds a call site. A new row does so itself. */
void gp_note_site(uintptr_t site);

/* Forgets the rows of an earlier segment. */
void gp_table_reset(void);
