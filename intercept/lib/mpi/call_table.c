/* The call table. Each row has one writing thread, so the usual update takes
 * no lock and no atomic operation. When rows run short, new ones omit the path, and then the peer;
 * when they run out, calls go to one shared total for each function.
 * Only a new row takes a lock. */
#include "mpi/call_table.h"

#include "core/self.h"
#include "core/site.h"

enum { INDEX_BITS = 16, INDEX_MASK = (1 << INDEX_BITS) - 1 };
_Static_assert(2 * GP_MAX_ENTRIES <= 1 << INDEX_BITS, "a new index is half empty");

/* An open-addressed index of the rows: 1 + row, or 0. It is read without the lock, and a reader
 * compares the key of each row. So it may name rows that have since been given other keys. */
static uint16_t row_index[1 << INDEX_BITS];

static gp_mutex lock;
static uint32_t slots_used;
static uint64_t rows_made;
static uint16_t spare_rows[GP_MAX_ENTRIES];
static uint32_t spare_count;

void gp_table_reset(void)
{
    memset(row_index, 0, sizeof row_index);
    lock = 0;
    slots_used = spare_count = 0;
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
                          (uint32_t)peer | (uint64_t)gp_load_relaxed(key->comm) << 32 |
                              (uint64_t)gp_load_relaxed(key->function) << 48,
                          key->thread | (gp_self.id + 1U) << 16 | size << 32 |
                              (uint64_t)key->region << 48};
}

static inline size_t first_slot(struct words w)
{
    return gp_hash_slot(w.site + w.where * 0xbf58476d1ce4e5b9U + w.who * 0x94d049bb133111ebU,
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

static struct words words_in(const struct gp_key *key)
{
    struct words w;
    memcpy(&w, key, sizeof w);
    return w;
}

static void add_to_index(uint32_t row)
{
    size_t slot = first_slot(words_in(&gp_shared->entries[row].key));
    while (row_index[slot])
        slot = (slot + 1) & INDEX_MASK;
    gp_store(&row_index[slot], (uint16_t)(row + 1));
    slots_used++;
}

/* Lists a row under its present key. The lock is held. */
static void index_row(uint32_t row)
{
    if (slots_used < GP_LENGTH(row_index) / 4 * 3) {
        add_to_index(row);
        return;
    }
    for (size_t slot = 0; slot < GP_LENGTH(row_index); slot++)
        gp_store(&row_index[slot], 0);
    slots_used = 0;
    for (uint32_t each = 0; each < gp_shared->header.entries; each++)
        if (gp_shared->entries[each].key.writer)
            add_to_index(each);
}

static struct gp_entry *make_row(struct words w)
{
    uint32_t count = gp_shared->header.entries,
             row = spare_count ? spare_rows[--spare_count] : count;
    struct gp_entry *entry = &gp_shared->entries[row];
    struct gp_key key;
    memcpy(&key, &w, sizeof key);
    key.writer = 0;
    entry->key = key;
    entry->counts = (struct gp_counts){0};
    gp_store(&entry->key.writer, gp_self.id + 1); /* the collector may now read the key */
    gp_store(&gp_shared->header.entries, gp_max(count, row + 1));
    index_row(row);
    gp_store(&rows_made, rows_made + 1);
    return entry;
}

static struct gp_entry *new_row(struct words w, uint32_t limit)
{
    if (gp_load(&gp_shared->header.entries) - gp_load_relaxed(spare_count) >= limit)
        return NULL;
    gp_note_site(w.site);
    gp_lock(&lock);
    struct gp_entry *entry = find_row(w); /* it was missed if the index was being made anew */
    if (!entry && gp_shared->header.entries - spare_count < limit)
        entry = make_row(w);
    gp_unlock(&lock);
    return entry;
}

uint64_t gp_rows_made(void)
{
    return gp_load(&rows_made);
}

void gp_table_usage(const struct gp_comm_set *comms, struct gp_comm_usage *loads)
{
    gp_lock(&lock);
    for (uint32_t row = 0; row < gp_shared->header.entries; row++) {
        const struct gp_entry *entry = &gp_shared->entries[row];
        if (entry->key.writer && gp_comm_set_has(comms, entry->key.comm)) {
            loads[entry->key.comm].ticks += entry->counts.ticks;
            loads[entry->key.comm].records++;
        }
    }
    gp_unlock(&lock);
}

static void add_counts(struct gp_counts *sum, const struct gp_counts *more)
{
    sum->calls += more->calls;
    sum->timed += more->timed;
    sum->ticks += more->ticks;
    sum->min_inverted = gp_max(sum->min_inverted, more->min_inverted);
    sum->max = gp_max(sum->max, more->max);
    sum->bytes_sent += more->bytes_sent;
    sum->bytes_received += more->bytes_received;
    sum->messages_sent += more->messages_sent;
    sum->messages_received += more->messages_received;
}

void gp_table_merge(const struct gp_comm_set *comms, uint16_t into)
{
    gp_lock(&lock);
    for (uint32_t row = 0; row < gp_shared->header.entries; row++) {
        struct gp_entry *entry = &gp_shared->entries[row];
        if (!entry->key.writer || !gp_comm_set_has(comms, entry->key.comm))
            continue;
        struct gp_key key = entry->key;
        key.comm = into;
        struct gp_entry *sum = find_row(words_in(&key));
        if (sum) {
            gp_store(&entry->key.writer, 0);
            add_counts(&sum->counts, &entry->counts);
            spare_rows[spare_count++] = (uint16_t)row;
        } else {
            entry->key.comm = into;
            index_row(row);
        }
    }
    gp_unlock(&lock);
}

static struct gp_entry *row_within(struct words w, uint32_t limit)
{
    return find_row(w) ?: new_row(w, limit);
}

/* Returns a row for a key that has none, or NULL. */
static GP_SLOW struct gp_entry *other_row(const struct gp_key *key, int32_t peer, uint64_t size)
{
    if (gp_self.id == GP_MAX_THREADS - 1) /* it stands for many writers */
        return NULL;
    struct gp_key plain = *key;
    plain.site = gp_without_path(key->site);
    return new_row(words_of(key, peer, size), GP_MAX_WITH_PATHS)
               ?: row_within(words_of(&plain, peer, size), GP_MAX_DETAILED)
               ?: row_within(words_of(&plain, peer >= 0 ? GP_PEER_FOLDED : peer, size), GP_MAX_ENTRIES);
}

static void raise_to(uint64_t *place, uint64_t value)
{
    for (uint64_t old = gp_load(place); old < value && !gp_compare_swap(place, &old, value);)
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

static inline struct gp_entry **recent_row(uintptr_t site)
{
    return &gp_self.rows[(site + (site >> GP_ADDRESS_BITS)) % GP_RECENT_ROWS];
}

static inline __attribute__((always_inline)) void add(const struct gp_key *key, int32_t peer,
                                                      const struct gp_moved *moved, bool call,
                                                      bool timed, uint64_t ticks)
{
    uint64_t size = gp_size_class(moved);
    struct words w = words_of(key, peer, size);
    struct gp_entry **recent = recent_row(w.site + !call), *entry = *recent;
    if (unlikely(!entry || !has_key(entry, w))) {
        entry = find_row(w);
        if (unlikely(!entry))
            entry = other_row(key, peer, size);
        *recent = entry;
        if (unlikely(!entry)) {
            add_to_total(key, moved, call, timed, ticks);
            return;
        }
    }
    struct gp_counts *row = &entry->counts;
    if (gp_load_relaxed(moved->sized) || gp_load_relaxed(moved->message_received)) {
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

void gp_record_bytes(const struct gp_key *key, int32_t peer, const struct gp_moved *moved)
{
    add(key, peer, moved, false, false, 0);
}

struct gp_counts *gp_last_row(const struct gp_key *key, const struct gp_moved *moved)
{
    struct gp_entry *entry = *recent_row(key->site);
    return entry && has_key(entry, words_of(key, key->peer, gp_size_class(moved))) ? &entry->counts
                                                                                   : NULL;
}
