/* Records that are found by a hash of what they describe. Safe in a signal handler, and takes no
 * lock. Two threads that add the same record at once each get a number of their own. */
#pragma once
#include "core/base.h"

/* Returns the number of a record, or 0. */
uint32_t gp_catalog_find(const struct gp_catalog *catalog, uint64_t hash);
/* Returns room for a record's content, or NULL. Once that is written, publish gives it a number, or
 * returns 0. */
void *gp_catalog_reserve(struct gp_catalog *catalog, uint64_t hash, size_t size);
uint32_t gp_catalog_publish(struct gp_catalog *catalog, const void *content);

static inline const void *gp_catalog_content(const struct gp_catalog *catalog, uint32_t number)
{
    return &catalog->words[gp_load(&catalog->starts[number % GP_MAX_RECORDS]) % GP_CATALOG_WORDS];
}

/* A quicker step than gp_hash, for the many words of one record. The hash must be mixed already, or
 * 0: the bits of a plain number could cancel those of the word. */
static inline uint64_t gp_hash_word(uint64_t hash, uint64_t word)
{
    unsigned __int128 product =
        (unsigned __int128)(hash ^ word ^ 0xbf58476d1ce4e5b9U) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}
