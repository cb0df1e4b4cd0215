/* Gives each communicator an ID on which its members agree without a message.
 * A rank records only its own place; reports put the members together, so a
 * communicator costs the same at any size. Allocates, and takes a lock. */
#include "bind.h"
#include "object.h"

enum { WORLD_ID = 1, SELF_SEED = 2 };

static gp_mutex lock;

/* The record's ID is its seed, mixed with the number of earlier equal seeds. */
static void add(gp_handle comm, struct gp_view view, struct gp_comm record)
{
    record.rank = view.rank;
    record.size = view.size;
    record.remote_size = view.inter ? view.peers : 0;
    gp_lock(&lock);
    uint32_t count = gp_shared->header.comms, earlier = 0;
    for (uint32_t i = 0; i < count && count < GP_MAX_COMMS; i++)
        earlier += gp_shared->comms[i].seed == record.seed;
    record.id = gp_mix(record.seed, earlier) | 1;
    view.index = GP_COMM_FOLDED;
    if (count < GP_MAX_COMMS) {
        view.index = (uint16_t)count;
        gp_shared->comms[count] = record;
    }
    if (count <= GP_MAX_COMMS) /* one too many tells the collector that some were left out */
        gp_store(&gp_shared->header.comms, count + 1);
    gp_unlock(&lock);
    gp_object_add(GP_COMM, comm, view, record.id);
}

static struct gp_view view_of(gp_handle comm)
{
    struct gp_view view = {0};
    int inter = 0;
    GP_PMPI(Comm_rank)(comm, &view.rank);
    GP_PMPI(Comm_size)(comm, &view.size);
    GP_PMPI(Comm_test_inter)(comm, &inter);
    view.inter = inter;
    view.peers = view.size;
    if (inter)
        GP_PMPI(Comm_remote_size)(comm, &view.peers);
    return view;
}

/* Hashes a group's size and the world ranks of its first count members. */
static uint64_t hash_group(gp_handle comm, bool remote, int size, int count)
{
    enum { STEP = 256 };
    uint64_t hash = (uint64_t)size;
    for (int first = 0; first < count; first += STEP) {
        int32_t world[STEP];
        int n = count - first < STEP ? count - first : STEP;
        gp_world_ranks(comm, remote, first, n, world);
        for (int i = 0; i < n; i++)
            hash = gp_mix(hash, (uint64_t)world[i]);
    }
    return hash;
}

/* Adds a communicator, whose seed takes in its groups: all their members or only their leaders. */
static void add_by_groups(gp_handle comm, struct gp_comm record, bool all)
{
    struct gp_view view = view_of(comm);
    uint64_t local = hash_group(comm, false, view.size, all ? view.size : 1), remote = 0;
    if (view.inter)
        remote = hash_group(comm, true, view.peers, all ? view.peers : 1);
    record.side = view.inter && local > remote;
    record.seed = gp_mix(record.seed, local + remote);
    add(comm, view, record);
}

void gp_comm_add_predefined(void)
{
    struct gp_view world = view_of(gp_mpi.comm_world);
    world.worldly = true;
    add(gp_mpi.comm_world, world,
        (struct gp_comm){.seed = WORLD_ID, .origin = GP_FN_Init, .name = "MPI_COMM_WORLD"});
    add(gp_mpi.comm_self, view_of(gp_mpi.comm_self),
        (struct gp_comm){.seed = gp_mix(SELF_SEED, (uint64_t)world.rank),
                         .origin = GP_FN_Init,
                         .name = "MPI_COMM_SELF"});
}

void gp_comm_identify(gp_handle comm, uint16_t origin, uint64_t parent, int tag)
{
    if (comm == gp_mpi.comm_null)
        return;
    uint64_t seed = gp_mix(gp_mix(parent, origin), (uint64_t)tag);
    add_by_groups(comm, (struct gp_comm){.parent = parent, .seed = seed, .origin = origin}, true);
}

/* Counts a creation that every member of the parent takes part in. */
static struct gp_comm next_child(const struct gp_call *c)
{
    uint64_t seed = gp_mix(c->held->id, gp_add(&c->held->children, 1));
    return (struct gp_comm){.parent = c->held->id, .seed = seed, .origin = c->key.function};
}

/* Asks MPI nothing: after MPI_Comm_idup the new handle may not be used yet. */
void gp_comm_duplicated(struct gp_call *c, gp_word pointer)
{
    if (!c->held)
        return;
    struct gp_comm record = next_child(c);
    if (c->view.index < GP_MAX_COMMS)
        record.side = gp_shared->comms[c->view.index].side;
    add(gp_handle_at(pointer, 0), c->view, record);
}

void gp_comm_derived(struct gp_call *c, gp_word pointer)
{
    if (!c->held)
        return;
    struct gp_comm record = next_child(c);
    gp_handle comm = gp_handle_at(pointer, 0);
    if (comm != gp_mpi.comm_null) /* siblings are disjoint, so their leaders differ */
        add_by_groups(comm, record, false);
}

void gp_comm_assembled(struct gp_call *c, int tag, gp_word pointer)
{
    gp_comm_identify(gp_handle_at(pointer, 0), c->key.function, c->held ? c->held->id : 0, tag);
}

void gp_comm_found(struct gp_call *c, gp_word pointer)
{
    if (!gp_object_known(GP_COMM, gp_handle_at(pointer, 0)))
        gp_comm_assembled(c, 0, pointer);
}

void gp_comm_named(struct gp_call *c, gp_word name)
{
    if (c->key.comm < GP_MAX_COMMS) {
        struct gp_comm *record = &gp_shared->comms[c->key.comm];
        gp_copy_text(record->name, sizeof record->name, (const char *)name);
    }
}
