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

static __attribute__((noinline)) struct gp_counts *new_row(struct gp_key key, size_t slot,
                                                           uint32_t limit)
{
    uint32_t row = gp_load(&gp_shared->header.entries);
    do {
        if (row >= limit)
            return NULL;
    } while (!gp_swap_if(&gp_shared->header.entries, &row, row + 1));
    if (!module_known(key.site))
        gp_each_image(add_module, (void *)key.site);

    struct gp_entry *entry = &gp_shared->entries[row];
    uint16_t writer = key.writer;
    key.writer = 0;
    entry->key = key;
    gp_store(&entry->key.writer, writer); /* the collector may now read the key */
    for (uint16_t empty = 0; !gp_swap_if(&row_index[slot], &empty, (uint16_t)(row + 1)); empty = 0)
        slot = (slot + 1) & INDEX_MASK;
    return &entry->counts;
}

static inline struct gp_counts *row_for(struct gp_key key, uint32_t limit)
{
    uint64_t where = (uint32_t)key.peer | (uint64_t)key.comm << 32 | (uint64_t)key.function << 48;
    uint64_t who = key.thread | (uint64_t)key.writer << 16 | (uint64_t)key.size << 32;
    size_t slot = gp_slot(key.site + where * 0xbf58476d1ce4e5b9U + who * 0x94d049bb133111ebU,
                          INDEX_BITS);
    for (uint16_t row; (row = gp_load(&row_index[slot])); slot = (slot + 1) & INDEX_MASK) {
        struct gp_entry *e = &gp_shared->entries[row - 1];
        if (e->key.site == key.site && e->key.peer == key.peer && e->key.comm == key.comm &&
            e->key.function == key.function && e->key.thread == key.thread &&
            e->key.writer == key.writer && e->key.size == key.size)
            return &e->counts;
    }
    return new_row(key, slot, limit);
}

static void raise_to(uint64_t *place, uint64_t value)
{
    for (uint64_t old = gp_load(place); old < value && !gp_swap_if(place, &old, value);)
        ;
}

static void add_to_total(struct gp_key key, const struct gp_counts *amount)
{
    struct gp_counts *total = &gp_shared->totals[key.function];
    gp_add(&total->calls, amount->calls);
    gp_add(&total->timed, amount->timed);
    gp_add(&total->ticks, amount->ticks);
    raise_to(&total->min_inverted, amount->min_inverted);
    raise_to(&total->max, amount->max);
    gp_add(&total->bytes_sent, amount->bytes_sent);
    gp_add(&total->bytes_received, amount->bytes_received);
    gp_add(&total->messages_sent, amount->messages_sent);
    gp_add(&total->messages_received, amount->messages_received);
    gp_add(&gp_shared->threads[key.thread].folded_calls, amount->calls);
    gp_add(&gp_shared->threads[key.thread].folded_ticks, amount->ticks);
}

void gp_table_add(struct gp_key key, const struct gp_counts *amount)
{
    struct gp_counts *row = NULL;
    key.writer = gp_self.id + 1;
    if (likely(key.writer < GP_MAX_THREADS))
        row = row_for(key, GP_MAX_DETAILED);
    if (unlikely(!row) && key.writer < GP_MAX_THREADS) {
        if (key.peer >= 0)
            key.peer = GP_PEER_FOLDED;
        row = row_for(key, GP_MAX_ENTRIES);
    }
    if (unlikely(!row)) {
        add_to_total(key, amount);
        return;
    }
    row->ticks += amount->ticks;
    if (amount->min_inverted > row->min_inverted)
        row->min_inverted = amount->min_inverted;
    if (amount->max > row->max)
        row->max = amount->max;
    row->bytes_sent += amount->bytes_sent;
    row->bytes_received += amount->bytes_received;
    row->messages_sent += amount->messages_sent;
    row->messages_received += amount->messages_received;
    row->calls += amount->calls;
    row->timed += amount->timed;
}

void gp_table_add_call(struct gp_key key, uint64_t ticks, struct gp_counts *amount)
{
    amount->calls = amount->timed = 1;
    amount->ticks = amount->max = ticks;
    amount->min_inverted = ~ticks;
    gp_table_add(key, amount);
}
