#pragma once
#include "core/base.h"

/* The start of every value in a map. */
struct gp_link {
    struct gp_link *next;
    gp_handle handle;
    int kind;
};

/* A hash table from (kind, handle) to values that the caller owns. A key may
 * repeat; the newest value comes first. The caller holds the lock. */
struct gp_map {
    gp_mutex lock;
    unsigned bits;
    size_t count; /* may be read without the lock */
    struct gp_link **buckets;
};

bool gp_map_insert(struct gp_map *map, struct gp_link *link);
void gp_map_remove(struct gp_map *map, const struct gp_link *link);

/* The first value with this key, from link on. */
static inline void *gp_map_from(struct gp_link *link, int kind, gp_handle handle)
{
    while (link && (link->handle != handle || link->kind != kind))
        link = link->next;
    return link;
}

static inline void *gp_map_find(const struct gp_map *map, int kind, gp_handle handle)
{
    return map->buckets ? gp_map_from(map->buckets[gp_hash_slot(handle, map->bits)], kind, handle)
                        : NULL;
}
