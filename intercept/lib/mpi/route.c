/* Finds and caches routes. Routes need no lock: only one thread at a time is in these calls. */
#include "mpi/route.h"

#include "mpi/checker.h"
#include "mpi/lane.h"
#include "mpi/symbols.h"
#include "path/path.h"

struct gp_route gp_routes[1 << GP_ROUTE_BITS];

static inline struct gp_route *slot_of(uintptr_t site, gp_handle comm, int rank)
{
    struct gp_route *r =
        &gp_routes[gp_hash_slot(site + comm + ((uint64_t)(uint32_t)rank << 20), GP_ROUTE_BITS)];
    __asm__("" : "+r"(r)); /* or gcc works the address out again at each use */
    return r;
}

static inline uint64_t symbol_and_rank(unsigned symbol, int rank)
{
    return (uint64_t)symbol << 32 | (uint32_t)rank;
}

bool gp_find_route(struct gp_quick *q, uintptr_t site, uintptr_t stack, gp_handle comm, int rank)
{
    const struct gp_frame *frame = &gp_self.frame;
    q->binding = NULL;
    if (unlikely(frame->stack)) {
        if (!frame->expecting || frame->timing ||
            frame->function != GP_FUNCTION_OF(gp_self.symbol) || !gp_frame_live(frame, stack))
            return false;
        site = frame->site;
        q->binding = frame->callee;
    } else if (likely(gp_self.paths)) {
        site = gp_site_of(site, stack);
    } else {
        return false;
    }
    const struct gp_route *r = q->route = slot_of(site, comm, rank);
    return likely(r->key.site == site) && likely(r->comm == comm) &&
           likely(r->symbol_and_rank == symbol_and_rank(gp_self.symbol, rank)) &&
           likely(r->thread == gp_self.thread) && likely(r->epoch == gp_load(&gp_epoch)) &&
           likely(r->key.region == gp_load_relaxed(gp_shared->header.region));
}

/* A wildcard receive's row and lane depend on who answers it, and naming that rank can take the
 * communicator's object. */
static bool is_plain(const struct gp_call *c, uint8_t event)
{
    return c->clock == GP_COUNTS_IN_THREAD && !c->result && !gp_checking && gp_mpi.kind &&
           gp_self.thread && !c->held && !c->unseen.pending && !c->view.inter &&
           c->key.comm != GP_COMM_FOLDED && c->key.peer != GP_PEER_OUTSIDE &&
           (c->source != GP_PEER_ANY ||
            ((event != GP_EVENT_RECEIVE || c->awaits) && c->view.is_world));
}

static uint16_t flags_of(const struct gp_call *c)
{
    uint16_t flags = GP_FLAG_BEGINS;
    if (!c->has_request)
        flags |= GP_FLAG_ENDS;
    if (gp_functions[c->key.function].traits & GP_SYNCHRONOUS)
        flags |= GP_FLAG_SYNCHRONOUS;
    if (c->source == GP_PEER_ANY)
        flags |= GP_FLAG_WILDCARD;
    return flags;
}

GP_SLOW struct gp_route *gp_cache_route(const struct gp_call *c, gp_handle comm, int rank,
                                        uint8_t event)
{
    if (!is_plain(c, event))
        return NULL;
    struct gp_counts *row = gp_last_row(&c->key, &c->moved);
    bool traced = event && c->key.peer != GP_PEER_NULL;
    struct gp_lane *lane = traced ? gp_lane_in_use(c->key.comm, event, c->key.peer) : NULL;
    if (!row || (traced && !lane))
        return NULL;
    struct gp_route *r = slot_of(c->key.site, comm, rank);
    if (r->row != row)
        r->polls = (struct gp_poll_sampling){0};
    r->key.site = c->key.site;
    r->key.peer = gp_load_relaxed(c->key.peer);
    r->key.comm = gp_load_relaxed(c->key.comm);
    r->key.function = gp_load_relaxed(c->key.function);
    r->key.thread = gp_load_relaxed(c->key.thread);
    r->key.region = gp_load_relaxed(c->key.region);
    r->key.size = gp_size_class(&c->moved);
    r->comm = comm;
    r->symbol_and_rank = symbol_and_rank(c->symbol, rank);
    r->epoch = gp_self.epoch;
    r->thread = gp_self.thread;
    r->next = c->next;
    r->row = row;
    r->lane = lane;
    r->event = event;
    r->count = -1;
    r->flags = flags_of(c);
    /* An empty message shows no side, but neither has any other in its class bytes to add. */
    r->sends = c->moved.sent || c->moved.message_sent;
    r->receives = c->moved.received || c->moved.message_received;
    r->message_sent = c->moved.message_sent;
    r->message_received = c->moved.message_received;
    r->source = c->source;
    r->view = c->view;
    return r;
}

struct gp_route *gp_polling_route(const struct gp_call *c, gp_handle comm, int rank)
{
    struct gp_route *r = slot_of(c->key.site, comm, rank);
    if (c->clock != GP_COUNTS_IN_THREAD)
        return NULL;
    bool same = r->key.site == c->key.site && r->comm == comm && r->thread == gp_self.thread &&
                r->symbol_and_rank == symbol_and_rank(c->symbol, rank);
    if (c->found || c->result)
        return same ? r : NULL;
    if (same && r->epoch == gp_self.epoch && r->key.region == c->key.region)
        return r;
    return gp_cache_route(c, comm, rank, GP_EVENT_NONE);
}
