/* Counts the communicators that were made in the same way, so that each gets another ID. Takes a
 * lock, and allocates. */
#include "mpi/comm_seed.h"

#include "core/map.h"

struct gp_seed {
    struct gp_link link;
    struct gp_seed *sibling;
    uint64_t uses;
};

static struct gp_map seeds;

static struct gp_seed *new_seed(uint64_t value, struct gp_seed **owner)
{
    struct gp_seed *seed = gp_calloc(1, sizeof *seed);
    if (!seed)
        return NULL;
    seed->link.handle = value;
    if (!gp_map_insert(&seeds, &seed->link)) {
        gp_free(seed);
        return NULL;
    }
    if (owner) {
        seed->sibling = *owner;
        *owner = seed;
    }
    return seed;
}

uint64_t gp_seed_use(uint64_t value, struct gp_seed **owner)
{
    gp_lock(&seeds.lock);
    struct gp_seed *seed = gp_map_find(&seeds, 0, value);
    if (!seed)
        seed = new_seed(value, owner);
    uint64_t earlier = seed ? seed->uses++ : 0;
    gp_unlock(&seeds.lock);
    return earlier;
}

void gp_seeds_free(struct gp_seed *first)
{
    for (struct gp_seed *seed = first, *next; seed; seed = next) {
        next = seed->sibling;
        gp_lock(&seeds.lock);
        gp_map_remove(&seeds, &seed->link);
        gp_unlock(&seeds.lock);
        gp_free(seed);
    }
}
