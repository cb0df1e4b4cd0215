/* A new row takes a lock of ours, and may take the loader's. Allocates nothing. */
#include "openmp/regions.h"

#include "core/site.h"
#include "state/current.h"

enum { SLOT_BITS = 12 };
_Static_assert(2 * GP_MAX_PARALLEL <= 1 << SLOT_BITS, "the index stays half empty");

static gp_mutex lock;
static uint16_t slots[1 << SLOT_BITS]; /* a row, or 0 */

void gp_parallel_reset(void)
{
    static bool used; /* by the process from which this one was forked */
    if (used)
        memset(slots, 0, sizeof slots);
    used = true;
    lock = 0;
    gp_shared->openmp.totals.count = 1;
}

struct key {
    uintptr_t site, body;
    uint32_t parent, nested;
};

/* Returns the slot of a key's row, or the empty one where it belongs. */
static inline uint16_t *slot_of(const struct key *key)
{
    size_t slot = gp_hash_slot(key->site ^ key->body << 7 ^ key->parent, SLOT_BITS);
    for (uint16_t number; (number = gp_load(&slots[slot])); slot = (slot + 1) % GP_LENGTH(slots)) {
        const struct gp_parallel *row = &gp_shared->openmp.rows[number];
        if (row->site == key->site && row->body == key->body && row->parent == key->parent &&
            row->nested == key->nested)
            break;
    }
    return &slots[slot];
}

static GP_SLOW uint16_t add_row(struct key key)
{
    struct gp_openmp_section *all = &gp_shared->openmp;
    if (gp_load(&all->totals.count) >= GP_MAX_PARALLEL_WITH_PATHS) {
        key.site = gp_without_path(key.site);
        key.parent = 0;
        uint16_t known = gp_load(slot_of(&key));
        if (known || gp_load(&all->totals.count) == GP_MAX_PARALLEL)
            return known;
    }
    gp_note_site(key.site);
    if (key.body)
        gp_note_site(key.body);
    gp_lock(&lock);
    uint16_t *slot = slot_of(&key);
    if (!*slot && all->totals.count < GP_MAX_PARALLEL) {
        all->rows[all->totals.count] = (struct gp_parallel){
            .site = key.site, .body = key.body, .parent = key.parent, .nested = key.nested};
        gp_store(slot, (uint16_t)all->totals.count);
        gp_store(&all->totals.count, all->totals.count + 1);
    }
    uint16_t row = *slot;
    gp_unlock(&lock);
    return row;
}

GP_NOT_MPI uint16_t gp_parallel_row(uintptr_t site, uintptr_t body, bool nested)
{
    if (body)
        gp_tag_site(&body);
    struct key key = {site, body, gp_current.works_for, nested};
    return gp_load(slot_of(&key)) ?: add_row(key);
}

GP_NOT_MPI bool gp_parallel_begins(uint16_t number, uint64_t now)
{
    struct gp_parallel *row = &gp_shared->openmp.rows[number];
    gp_store(&row->open_since, now);
    return gp_add(&row->calls, 1) == 0;
}

/* Returns the threads' time in MPI beyond the wall time for which that has held the team up. */
static inline uint64_t overlapped_mpi(const struct gp_parallel_part *part, uint64_t only_mpi)
{
    enum { FRACTION = 256 };
    if (likely(part->longest_mpi <= only_mpi))
        return 0;
    uint64_t threads_in_mpi = part->mpi * FRACTION / part->longest_mpi;
    return threads_in_mpi * (part->longest_mpi - only_mpi) / FRACTION;
}

/* While one thread is in MPI or holds a lock, the others may only be able to wait. That is no
 * imbalance. Nor is MPI that one thread does while the others work. */
GP_NOT_MPI void gp_parallel_add(uint16_t number, const struct gp_parallel_part *part,
                                uint64_t threads, uint64_t open_since)
{
    struct gp_openmp_section *all = &gp_shared->openmp;
    struct gp_parallel *row = &all->rows[number];
    uint64_t busiest = gp_min(part->busiest, part->ticks);
    uint64_t only_mpi = gp_min(part->mpi, part->ticks - busiest);
    uint64_t only_locked = gp_min(part->locked, part->ticks - busiest - only_mpi);
    uint64_t mean = gp_min((part->worked + overlapped_mpi(part, only_mpi)) / threads, busiest);
    uint64_t locked_beside_work = gp_min((part->locked - only_locked) / threads, busiest - mean);
    gp_store(&row->open_since, open_since);
    gp_raise_to(&row->threads, threads);
    gp_add(&row->ticks, part->ticks);
    gp_add(&row->busiest, busiest - locked_beside_work);
    gp_add(&row->mean, mean);
    gp_add(&row->worked, part->worked + part->mpi + part->locked);
    gp_add(&row->spent, part->ticks * threads);
    if (unlikely(only_mpi))
        gp_add(&row->mpi, only_mpi);
    if (unlikely(part->locked))
        gp_add(&row->stalled, only_locked + locked_beside_work);
    if (row->nested || gp_load(&gp_shared->header.state) != GP_STATE_RUNNING)
        return;
    if (threads == 1)
        gp_add(&all->totals.alone, part->ticks);
    else if (unlikely(part->mpi))
        gp_add(&all->totals.mpi, gp_min(part->mpi, part->ticks));
}
