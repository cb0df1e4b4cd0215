/* The table behind handles. Allocates as it grows, and runs under the caller's lock. */
#include "core/map.h"

static GP_SLOW void grow(struct gp_map *map)
{
    size_t old_size = map->buckets ? (size_t)1 << map->bits : 0;
    unsigned bits = map->buckets ? map->bits + 1 : 6;
    struct gp_link **buckets = gp_calloc((size_t)1 << bits, sizeof(struct gp_link *));
    if (!buckets)
        return;
    for (size_t i = 0; i < old_size; i++) {
        /* Bucket i splits into 2i and 2i+1. Appending keeps equal keys in order. */
        struct gp_link **tails[2] = {&buckets[2 * i], &buckets[2 * i + 1]};
        for (struct gp_link *link = map->buckets[i]; link; link = link->next) {
            size_t half = gp_hash_slot(link->handle, bits) & 1;
            *tails[half] = link;
            tails[half] = &link->next;
        }
        *tails[0] = *tails[1] = NULL;
    }
    gp_free(map->buckets);
    map->buckets = buckets;
    map->bits = bits;
}

bool gp_map_insert(struct gp_map *map, struct gp_link *link)
{
    if (!map->buckets || map->count >> map->bits)
        grow(map);
    if (!map->buckets)
        return false;
    struct gp_link **head = &map->buckets[gp_hash_slot(link->handle, map->bits)];
    link->next = *head;
    *head = link;
    gp_store(&map->count, map->count + 1);
    return true;
}

void gp_map_remove(struct gp_map *map, const struct gp_link *link)
{
    struct gp_link **at = &map->buckets[gp_hash_slot(link->handle, map->bits)];
    while (*at != link)
        at = &(*at)->next;
    *at = link->next;
    gp_store(&map->count, map->count - 1);
}
