#include "mpi/call_table.h"
#include "mpi/comm_merge.h"
#include "unit.h"

enum { SHORT_LIVED = 3 * GP_MAX_COMMS, SLOWEST = 100, SLOW_TICKS = 1000 };

int main(void)
{
    /* Freed communicators use up neither records nor rows, and lose no call. */
    const struct gp_header *h = &gp_shared->header;
    for (uint64_t i = 0; i < SHORT_LIVED; i++) {
        uint16_t index = gp_comm_merge_and_add(&(struct gp_comm){.id = 2 * i + 1});
        assert(index < GP_MAX_COMMS);
        gp_record(&(struct gp_key){.site = 1, .comm = index}, &(struct gp_moved){0},
                  i == SLOWEST ? SLOW_TICKS : 1, true);
        gp_comm_table_drop(index);
    }
    uint64_t calls = 0, slowest_id = 0;
    for (const struct gp_entry *row = gp_shared->entries; row < gp_shared->entries + h->entries;
         row++) {
        calls += row->key.writer ? row->counts.calls : 0;
        if (row->key.writer && row->counts.max == SLOW_TICKS)
            slowest_id = gp_shared->comms[row->key.comm].id;
    }
    assert(calls == SHORT_LIVED && slowest_id == 2 * SLOWEST + 1);
    /* At most 256 are freed between two merges, which keep 48 and the one that stands for all. */
    assert(h->comms <= 256 + 48 + 1 && h->merges % 2 == 0 && h->lost[GP_LOST_COMMS] == 0);

    /* Live ones do fill the table, and each that is refused is counted. */
    uint64_t refused = 0;
    for (int i = 0; i < GP_MAX_COMMS; i++)
        refused += gp_comm_merge_and_add(&(struct gp_comm){.id = 1}) == GP_COMM_FOLDED;
    assert(h->comms == GP_MAX_COMMS && refused == 48 + 1 && h->lost[GP_LOST_COMMS] == refused);
}
