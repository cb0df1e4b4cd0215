#include "mpi/call_table.h"
#include "unit.h"

static void record(uintptr_t site, int32_t peer, uint64_t ticks)
{
    struct gp_key key = {.site = site, .peer = peer, .function = GP_FN_Send};
    gp_record(&key, &(struct gp_moved){.sent = 8, .sized = true}, ticks, true);
}

int main(void)
{
    /* So many keys collide in the index, and each must find its own row again. */
    for (uint64_t ticks = 10; ticks <= 30; ticks += 20)
        for (int32_t peer = 0; peer < GP_MAX_DETAILED; peer++)
            record(1, peer, ticks);
    assert(gp_shared->header.entries == GP_MAX_DETAILED);
    for (int32_t peer = 0; peer < GP_MAX_DETAILED; peer++) {
        const struct gp_entry *row = &gp_shared->entries[peer];
        assert(row->key.peer == peer && row->key.size == 4 && row->counts.bytes_sent == 16);
        assert(row->counts.calls == 2 && row->counts.ticks == 40);
        assert(~row->counts.min_inverted == 10 && row->counts.max == 30);
    }

    /* Further peers of a site share one row. */
    record(1, GP_MAX_DETAILED, 1);
    record(1, GP_MAX_DETAILED + 1, 1);
    const struct gp_entry *folded = &gp_shared->entries[GP_MAX_DETAILED];
    assert(folded->key.peer == GP_PEER_FOLDED && folded->counts.calls == 2);

    /* Five more sites than there are rows go to the function's total. Old rows still count. */
    for (uintptr_t site = 2; site <= GP_MAX_ENTRIES - GP_MAX_DETAILED + 5; site++)
        record(site, 0, 3);
    record(1, 0, 1);
    const struct gp_counts *total = &gp_shared->totals[GP_FN_Send];
    assert(gp_shared->header.entries == GP_MAX_ENTRIES && gp_shared->entries[0].counts.calls == 3);
    assert(total->calls == 5 && total->ticks == 15 && total->bytes_sent == 40);
    assert(gp_self.thread->folded_calls == 5);
}
