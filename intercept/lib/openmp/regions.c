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

/* While one thread of a team is in MPI, the others can only wait. That is no imbalance. */
GP_NOT_MPI void gp_parallel_add(uint16_t number, const struct gp_parallel_call *call)
{
    struct gp_openmp_section *all = &gp_shared->openmp;
    struct gp_parallel *row = &all->rows[number];
    uint64_t busiest = gp_min(call->busiest, call->ticks);
    uint64_t mpi = gp_min(call->mpi, call->ticks - busiest);
    gp_raise_to(&row->threads, call->threads);
    gp_add(&row->calls, 1);
    gp_add(&row->ticks, call->ticks);
    gp_add(&row->busiest, busiest);
    gp_add(&row->mean, gp_min(call->worked / call->threads, busiest));
    gp_add(&row->worked, call->worked + call->mpi);
    gp_add(&row->spent, call->ticks * call->threads);
    if (unlikely(mpi))
        gp_add(&row->mpi, mpi);
    if (row->nested || (call->threads > 1 && !call->mpi) ||
        gp_load(&gp_shared->header.state) != GP_STATE_RUNNING)
        return;
    if (call->threads == 1)
        gp_add(&all->totals.alone, call->ticks);
    else
        gp_add(&all->totals.mpi, gp_min(call->mpi, call->ticks));
}
