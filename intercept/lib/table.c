/* The call table. Each row has one writing thread, so the usual update takes
 * no lock and no atomic operation. When rows run short, new ones omit the peer;
 * when they run out, calls go to one shared total for each function.
 * Only a new call site takes a lock. */
#include "table.h"

#include "image.h"
#include "self.h"

enum { INDEX_BITS = 15, INDEX_MASK = (1 << INDEX_BITS) - 1 };
_Static_assert(2 * GP_MAX_ENTRIES <= 1 << INDEX_BITS, "the index stays half empty");

/* An open-addressed index of the rows: 1 + row, or 0. */
static uint16_t row_index[1 << INDEX_BITS];

void gp_table_reset(void)
{
    memset(row_index, 0, sizeof row_index);
}

static bool module_known(uintptr_t site)
{
    uint32_t count = gp_load(&gp_shared->header.modules);
    for (uint32_t i = 0; i < count; i++)
        if (site >= gp_shared->modules[i].start && site < gp_shared->modules[i].end)
            return true;
    return count == GP_MAX_MODULES;
}

static bool add_module(const struct gp_image *image, void *site)
{
    static gp_mutex lock;
    if (!gp_image_contains(image, (uintptr_t)site))
        return false;
    gp_lock(&lock);
    if (!module_known((uintptr_t)site)) {
        uint32_t count = gp_shared->header.modules;
        gp_image_describe(image, &gp_shared->modules[count]);
        gp_store(&gp_shared->header.modules, count + 1);
    }
    gp_unlock(&lock);
    return true;
}

void gp_note_site(uintptr_t site)
{
    if (!module_known(site))
        gp_each_image(add_module, (void *)site);
}

/* A key as the three words that it occupies in a row. */
struct words {
    uint64_t site, where, who;
};
_Static_assert(offsetof(struct gp_key, peer) == 8 && offsetof(struct gp_key, thread) == 16,
               "words");

static inline struct words words_of(const struct gp_key *key, int32_t peer, uint64_t size)
{
    return (struct words){key->site,
                          (uint32_t)peer | (uint64_t)gp_field(key->comm) << 32 |
                              (uint64_t)gp_field(key->function) << 48,
                          key->thread | (gp_self.id + 1U) << 16 | size << 32 |
                              (uint64_t)key->region << 48};
}

static inline size_t first_slot(struct words w)
{
    return gp_slot(w.site + w.where * 0xbf58476d1ce4e5b9U + w.who * 0x94d049bb133111ebU,
                   INDEX_BITS);
}

static inline bool has_key(const struct gp_entry *entry, struct words w)
{
    uint64_t where, who;
    memcpy(&where, (const char *)&entry->key + offsetof(struct words, where), sizeof where);
    memcpy(&who, (const char *)&entry->key + offsetof(struct words, who), sizeof who);
    return !((entry->key.site ^ w.site) | (where ^ w.where) | (who ^ w.who));
}

static inline struct gp_entry *find_row(struct words w)
{
    uint16_t row;
    for (size_t slot = first_slot(w); (row = gp_load(&row_index[slot]));
         slot = (slot + 1) & INDEX_MASK) {
        if (likely(has_key(&gp_shared->entries[row - 1], w)))
            return &gp_shared->entries[row - 1];
    }
    return NULL;
}

static struct gp_entry *new_row(struct words w, uint32_t limit)
{
    uint32_t row = gp_load(&gp_shared->header.entries);
    do {
        if (row >= limit)
            return NULL;
    } while (!gp_swap_if(&gp_shared->header.entries, &row, row + 1));
    gp_note_site(w.site);

    struct gp_entry *entry = &gp_shared->entries[row];
    struct gp_key key;
    memcpy(&key, &w, sizeof key);
    key.writer = 0;
    entry->key = key;
    gp_store(&entry->key.writer, gp_self.id + 1); /* the collector may now read the key */
    size_t slot = first_slot(w);
    for (uint16_t empty = 0; !gp_swap_if(&row_index[slot], &empty, (uint16_t)(row + 1)); empty = 0)
        slot = (slot + 1) & INDEX_MASK;
    return entry;
}

/* Returns a row for a key that has none, or NULL. */
static GP_SLOW struct gp_entry *other_row(const struct gp_key *key, int32_t peer, uint64_t size)
{
    if (gp_self.id == GP_MAX_THREADS - 1) /* it stands for many writers */
        return NULL;
    struct gp_entry *row = new_row(words_of(key, peer, size), GP_MAX_DETAILED);
    struct words folded = words_of(key, peer >= 0 ? GP_PEER_FOLDED : peer, size);
    if (!row)
        row = find_row(folded);
    return row ? row : new_row(folded, GP_MAX_ENTRIES);
}

static void raise_to(uint64_t *place, uint64_t value)
{
    for (uint64_t old = gp_load(place); old < value && !gp_swap_if(place, &old, value);)
        ;
}

static GP_SLOW void add_to_total(const struct gp_key *key, const struct gp_moved *moved, bool call,
                                 bool timed, uint64_t ticks)
{
    struct gp_counts *total = &gp_shared->totals[key->function];
    gp_add(&total->ticks, ticks);
    if (timed) {
        raise_to(&total->min_inverted, ~ticks);
        raise_to(&total->max, ticks);
    }
    gp_add(&total->calls, call);
    gp_add(&total->timed, timed);
    gp_add(&total->bytes_sent, moved->sent);
    gp_add(&total->bytes_received, moved->received);
    gp_add(&total->messages_sent, moved->message_sent);
    gp_add(&total->messages_received, moved->message_received);
    gp_add(&gp_shared->threads[key->thread].folded_calls, call);
    gp_add(&gp_shared->threads[key->thread].folded_ticks, ticks);
}

static inline __attribute__((always_inline)) void add(const struct gp_key *key, int32_t peer,
                                                      const struct gp_moved *moved, bool call,
                                                      bool timed, uint64_t ticks)
{
    uint64_t size = gp_size_class(moved);
    struct words w = words_of(key, peer, size);
    struct gp_entry **recent = &gp_self.rows[(w.site + !call) % GP_RECENT_ROWS], *entry = *recent;
    if (unlikely(!entry || !has_key(entry, w))) {
        if (unlikely(!(entry = find_row(w))))
            entry = other_row(key, peer, size);
        if (unlikely(!(*recent = entry))) {
            add_to_total(key, moved, call, timed, ticks);
            return;
        }
    }
    struct gp_counts *row = &entry->counts;
    if (gp_field(moved->sized) || gp_field(moved->message_received)) {
        row->bytes_sent += moved->sent;
        row->bytes_received += moved->received;
        row->messages_sent += moved->message_sent;
        row->messages_received += moved->message_received;
    }
    if (likely(timed))
        gp_add_time(row, ticks);
    else
        row->ticks += ticks;
    row->calls += call;
}

void gp_record(const struct gp_key *key, const struct gp_moved *moved, uint64_t ticks, bool timed)
{
    add(key, key->peer, moved, true, timed, ticks);
}

void gp_credit(const struct gp_key *key, int32_t peer, const struct gp_moved *moved)
{
    add(key, peer, moved, false, false, 0);
}

struct gp_counts *gp_last_row(const struct gp_key *key, const struct gp_moved *moved)
{
    struct gp_entry *entry = gp_self.rows[key->site % GP_RECENT_ROWS];
    return entry && has_key(entry, words_of(key, key->peer, gp_size_class(moved))) ? &entry->counts
                                                                                   : NULL;
}
