/* Follows a process through init, finalize and abort. With sessions there can
 * be several of each: the rank runs from the first init to the last finalize.
 * Takes a lock, and waits a bounded time for the collector. */
#include "lifecycle.h"

#include "activity.h"
#include "attach.h"
#include "bind.h"
#include "check.h"
#include "gpu.h"
#include "object.h"
#include "region.h"
#include "trace.h"
#include "untimed.h"

enum { THREAD_SERIALIZED = 2, MOST_SESSIONS = 64 };

static gp_mutex lock;
static int open_instances;
static bool world_open;
static struct session {
    gp_handle handle, world;
} sessions[MOST_SESSIONS];

bool gp_world_group(gp_handle *group)
{
    if (gp_load(&world_open))
        return GP_PMPI(Comm_group)(gp_mpi.comm_world, group) == 0;
    for (int i = 0; i < MOST_SESSIONS && !*group; i++)
        *group = gp_load(&sessions[i].world);
    return false;
}

void gp_initializing(void)
{
    struct gp_header *h = &gp_shared->header;
    GP_KEEP_ERRNO;
    gp_lock(&lock);
    if (gp_load(&h->state) == GP_STATE_LOADED) {
        gp_detect_abi(h->library, sizeof h->library);
        h->abi = gp_mpi.kind;
        h->null_request = gp_mpi.request_null;
        gp_check_start();
        h->init_start = gp_ticks();
        gp_store(&h->state, GP_STATE_INITIALIZING);
    }
    gp_unlock(&lock);
}

void gp_start_over(void)
{
    if (!gp_shared)
        return;
    struct gp_header *h = &gp_shared->header;
    gp_lock(&lock);
    gp_store(&h->state, GP_STATE_LOADED);
    h->init_end = h->finalize_start = h->finalize_end = 0;
    gp_shared->timeline.count = 0;
    for (uint32_t row = 0; row < h->entries; row++) /* the stub's calls */
        gp_shared->entries[row].counts = (struct gp_counts){0};
    open_instances = 0;
    gp_unlock(&lock);
}

static void open_world(struct gp_header *h)
{
    int level = 0;
    GP_PMPI(Query_thread)((gp_word)&level);
    /* In the standard ABI all levels but the first are higher, which only costs a little time. */
    if (level > THREAD_SERIALIZED)
        gp_store(&gp_concurrent, true);
    GP_PMPI(Comm_rank)(gp_mpi.comm_world, &h->rank);
    GP_PMPI(Comm_size)(gp_mpi.comm_world, &h->size);
    gp_store(&world_open, true);
    gp_comm_add_predefined();
}

static void open_session(struct gp_header *h, gp_handle handle)
{
    gp_store(&gp_concurrent, true);
    struct session *s = sessions;
    while (s < sessions + MOST_SESSIONS && s->world)
        s++;
    gp_handle world = 0;
    if (s == sessions + MOST_SESSIONS ||
        GP_PMPI(Group_from_session_pset)(handle, "mpi://WORLD", &world) != 0)
        return;
    GP_PMPI(Group_rank)(world, &h->rank);
    GP_PMPI(Group_size)(world, &h->size);
    s->handle = handle;
    gp_store(&s->world, world);
}

void gp_initialized(const struct gp_call *c, gp_word session)
{
    struct gp_header *h = &gp_shared->header;
    GP_KEEP_ERRNO;
    if (c->result)
        return;
    gp_lock(&lock);
    if (!gp_mpi.kind)
        gp_store(&gp_concurrent, true);
    else if (session)
        open_session(h, gp_handle_at(session, 0));
    else
        open_world(h);
    gp_find_request_status();
    h->concurrent = gp_concurrent;
    gp_add(&gp_epoch, 1);
    if (open_instances++ == 0) {
        if (!h->init_end) {
            gp_regions_start();
            gp_measure_tick_rate();
            gp_untimed_start();
            gp_wall_time_begins();
            gp_gpu_open();
        }
        gp_store(&h->state, GP_STATE_RUNNING);
    }
    gp_unlock(&lock);
}

void gp_finalizing(const struct gp_call *c, gp_word session)
{
    struct gp_header *h = &gp_shared->header;
    gp_lock(&lock);
    for (int i = 0; session && gp_mpi.kind && i < MOST_SESSIONS; i++) {
        gp_handle world = sessions[i].world;
        if (world && sessions[i].handle == gp_handle_at(session, 0)) {
            gp_store(&sessions[i].world, 0);
            GP_PMPI(Group_free)((gp_word)&world);
        }
    }
    if (open_instances == 1) {
        h->finalize_start = gp_ticks();
        gp_gpu_close();
        if (!session)
            gp_trace_finalize(c, h->finalize_start);
        gp_store(&h->state, GP_STATE_FINALIZING);
        gp_add(&gp_epoch, 1);
    }
    gp_unlock(&lock);
}

void gp_finalized(const struct gp_call *c)
{
    struct gp_header *h = &gp_shared->header;
    gp_lock(&lock);
    bool closed = !c->result && open_instances > 0, last = closed && --open_instances == 0;
    if (closed && c->key.function == GP_FN_Finalize)
        gp_store(&world_open, false);
    if (last) {
        h->finalize_end = gp_ticks();
        gp_store(&h->state, GP_STATE_FINALIZED);
    } else if (gp_load(&h->state) == GP_STATE_FINALIZING) {
        gp_store(&h->state, GP_STATE_RUNNING);
    }
    gp_unlock(&lock);
    if (last) {
        gp_gpu_settle();
        gp_hand_over(GP_MESSAGE_DONE);
    }
}

uint32_t gp_aborting(int code)
{
    struct gp_header *h = &gp_shared->header;
    uint32_t state = gp_load(&h->state);
    if (state == GP_STATE_RUNNING) {
        h->abort_code = code;
        h->finalize_start = gp_ticks();
        gp_gpu_close();
        gp_gpu_settle();
        gp_store(&h->state, GP_STATE_ABORTED);
        gp_add(&gp_epoch, 1);
        gp_hand_over(GP_MESSAGE_ABORT);
    }
    return state;
}

/* MPICH 5 can return from a successful abort, a moment before the process is killed. */
void gp_abort_returned(const struct gp_call *c, uint32_t state)
{
    if (c->result)
        gp_store(&gp_shared->header.state, state);
}
