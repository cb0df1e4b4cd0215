/* Safe in a signal handler. Takes no lock and allocates nothing. */
#include "core/catalog.h"

enum { SLOT_BITS = 16 };
_Static_assert(1 << SLOT_BITS == GP_CATALOG_SLOTS, "a hash chooses among all slots");

static uint64_t hash_of(const void *content)
{
    return ((const uint64_t *)content)[-GP_RECORD_HEAD];
}

uint32_t gp_catalog_find(const struct gp_catalog *catalog, uint64_t hash)
{
    for (size_t slot = gp_hash_slot(hash, SLOT_BITS);; slot = (slot + 1) % GP_CATALOG_SLOTS) {
        uint32_t number = gp_load(&catalog->slots[slot]);
        if (!number || hash_of(gp_catalog_content(catalog, number)) == hash)
            return number;
    }
}

/* Adds to a counter unless it would pass a limit. Returns its old value, or else the limit. */
static uint32_t take(uint32_t *counter, uint32_t amount, uint32_t limit)
{
    uint32_t old = gp_load(counter);
    while (old + amount <= limit)
        if (gp_compare_swap(counter, &old, old + amount))
            return old;
    return limit;
}

void *gp_catalog_reserve(struct gp_catalog *catalog, uint64_t hash, size_t size)
{
    if (gp_load(&catalog->count) >= GP_MAX_RECORDS - 1)
        return NULL;
    uint32_t words = GP_RECORD_HEAD + (uint32_t)((size + sizeof hash - 1) / sizeof hash);
    uint32_t first = take(&catalog->used, words, GP_CATALOG_WORDS);
    if (first == GP_CATALOG_WORDS)
        return NULL;
    catalog->words[first] = hash;
    catalog->words[first + 1] = size;
    return &catalog->words[first + GP_RECORD_HEAD];
}

uint32_t gp_catalog_publish(struct gp_catalog *catalog, const void *content)
{
    uint32_t number = take(&catalog->count, 1, GP_MAX_RECORDS - 1) + 1;
    if (number == GP_MAX_RECORDS)
        return 0;
    gp_store(&catalog->starts[number], (uint32_t)((const uint64_t *)content - catalog->words));
    size_t slot = gp_hash_slot(hash_of(content), SLOT_BITS);
    while (!gp_compare_swap(&catalog->slots[slot], &(uint16_t){0}, (uint16_t)number))
        slot = (slot + 1) % GP_CATALOG_SLOTS;
    return number;
}
