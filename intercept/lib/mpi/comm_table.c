/* The records of communicators, and the references to them. Allocates nothing and takes no lock:
 * comm_merge.c holds its own while it adds or reuses records. */
#include "mpi/comm_table.h"

static struct {
    int references;
    uint64_t freed_as; /* its number in the order of freeing */
} states[GP_MAX_COMMS];
static uint64_t frees;

static uint16_t spare[GP_MAX_COMMS];
static uint32_t spare_count;

void gp_comm_table_hold(uint16_t index)
{
    if (index < GP_MAX_COMMS)
        gp_add(&states[index].references, 1);
}

void gp_comm_table_drop(uint16_t index)
{
    if (index >= GP_MAX_COMMS || gp_add(&states[index].references, -1) != 1)
        return;
    states[index].freed_as = gp_add(&frees, 1);
    gp_store(&gp_shared->comms[index].state, GP_COMM_FREED);
}

uint16_t gp_comm_table_add(const struct gp_comm *record)
{
    uint32_t count = gp_shared->header.comms;
    if (!spare_count && count == GP_MAX_COMMS) {
        gp_count_loss(GP_LOST_COMMS);
        return GP_COMM_FOLDED;
    }
    uint16_t index = spare_count ? spare[--spare_count] : (uint16_t)count;
    gp_shared->comms[index] = *record;
    gp_store(&gp_shared->header.comms, gp_max(count, index + 1U));
    states[index].references = 1;
    return index;
}

uint64_t gp_comms_freed(void)
{
    return gp_load(&frees);
}

uint64_t gp_comm_freed_as(uint16_t index)
{
    return states[index].freed_as;
}

void gp_comm_table_reuse(const struct gp_comm_set *in_use)
{
    spare_count = 0;
    for (uint32_t i = gp_shared->header.comms; i-- > 0;)
        if (gp_shared->comms[i].state == GP_COMM_MERGED && !gp_comm_set_has(in_use, (uint16_t)i))
            spare[spare_count++] = (uint16_t)i;
}
