/* Takes no lock and allocates nothing: only one thread at a time is in these calls. */
#include "route.h"

#include "bind.h"
#include "datatype.h"
#include "site.h"
#include "trace.h"
#include "untimed.h"

struct gp_route gp_routes[1 << GP_ROUTE_BITS];

static inline struct gp_route *slot_of(uintptr_t site, gp_handle comm, int rank)
{
    struct gp_route *r =
        &gp_routes[gp_slot(site + comm + ((uint64_t)(uint32_t)rank << 20), GP_ROUTE_BITS)];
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
    }
    const struct gp_route *r = q->route = slot_of(site, comm, rank);
    return likely(gp_same_address(r->key.site, site)) && likely(r->comm == comm) &&
           likely(r->symbol_and_rank == symbol_and_rank(gp_self.symbol, rank)) &&
           likely(r->thread == gp_self.thread) && likely(r->epoch == gp_load(&gp_epoch)) &&
           likely(r->key.region == gp_field(gp_shared->header.region));
}

/* A Fortran call's frame serves for its C half too. */
void gp_quick_enter(struct gp_quick *q, uintptr_t stack)
{
    if (likely(!q->binding))
        gp_open_frame(q->route->key.function, q->route->next, stack, true);
    else
        gp_self.frame.callee = q->route->next;
    gp_self.frame.expecting = false;
    gp_self.frame.timing = true;
}

void gp_quick_leave(const struct gp_quick *q)
{
    if (likely(!q->binding)) {
        gp_self.frame.stack = 0;
        return;
    }
    gp_self.frame.callee = q->binding;
    gp_self.frame.timing = false;
}

void gp_quick_start(struct gp_quick *q)
{
    gp_settle_untimed();
    gp_show_route(q);
    q->timed = true;
    q->start = gp_ticks();
    if (unlikely(gp_comes_back(q->start)) && gp_is_long_gap(q->start)) {
        gp_after_long_gap(q->start);
        q->start = gp_ticks();
    }
    gp_store(&q->route->thread->call_start, q->start);
}

void gp_quick_stop(struct gp_quick *q, int result)
{
    uint64_t whole = gp_excess(gp_ticks(), q->start);
    q->result = result;
    q->ticks = gp_own_ticks(whole, q->before);
    gp_add_busy(q->route->thread, whole);
    gp_call_ends(q->route->thread, q->start, whole);
}

void gp_quick_count(const struct gp_quick *q)
{
    gp_add_time(q->route->row, q->ticks);
    q->route->row->calls++;
}

static inline bool moved(const struct gp_quick *q, uint64_t bytes, int tag)
{
    const struct gp_route *r = q->route;
    if (unlikely(gp_bit_length(bytes) != r->key.size) ||
        (likely(r->lane) && unlikely(!gp_trace_quickly(r->lane, tag, q->start, q->ticks))))
        return false;
    struct gp_counts *row = r->row;
    if (r->sends) {
        row->bytes_sent += bytes;
        row->messages_sent += r->message_sent;
    }
    if (r->receives) {
        row->bytes_received += bytes;
        row->messages_received += r->message_received;
    }
    gp_quick_count(q);
    return true;
}

bool gp_quick_moved(const struct gp_quick *q, int64_t count, gp_handle type, int tag)
{
    const struct gp_route *r = q->route;
    if (unlikely(q->result))
        return false;
    if (r->key.size != GP_SIZE_NONE)
        return moved(q, gp_bytes(count, type), tag);
    /* A barrier, or a message to MPI_PROC_NULL. */
    if (r->lane && unlikely(!gp_trace_quickly(r->lane, tag, q->start, q->ticks)))
        return false;
    gp_quick_count(q);
    return true;
}

bool gp_quick_received(const struct gp_quick *q, gp_word status)
{
    if (unlikely(q->route->source == GP_PEER_NULL))
        return gp_quick_moved(q, 0, 0, 0);
    return likely(!q->result) && likely(!gp_status_cancelled(status)) &&
           moved(q, gp_status_bytes(status), gp_status_tag(status));
}

void gp_resume(struct gp_call *c, const struct gp_quick *q)
{
    const struct gp_route *r = q->route;
    gp_begin(c, (unsigned)(r->symbol_and_rank >> 32), r->key.site);
    c->next = r->next;
    c->key = r->key;
    c->source = r->source;
    c->view = r->view;
    c->clock = GP_COUNTS_IN_THREAD;
    c->before = q->before;
    c->start = q->start;
    c->ticks = q->ticks;
    c->timed = q->timed;
    c->result = q->result;
    if (q->binding) {
        c->outer = gp_self.frame;
        c->outer.callee = q->binding;
        c->outer.timing = false;
    }
}

/* A wildcard receive's row and lane depend on who answers it, and naming that rank can take the
 * communicator's object. */
static bool is_plain(const struct gp_call *c, uint8_t event)
{
    return c->clock == GP_COUNTS_IN_THREAD && !c->result && !gp_checking && gp_mpi.kind &&
           gp_self.thread && !c->held && !c->unseen.pending && !c->view.inter &&
           c->key.comm != GP_COMM_FOLDED && c->key.peer != GP_PEER_OUTSIDE &&
           (c->source != GP_PEER_ANY || (event != GP_EVENT_RECEIVE && c->view.worldly));
}

GP_SLOW struct gp_route *gp_lay_route(const struct gp_call *c, gp_handle comm, int rank,
                                      uint8_t event)
{
    if (!is_plain(c, event))
        return NULL;
    struct gp_counts *row = gp_last_row(&c->key, &c->moved);
    bool traced = event && c->key.peer != GP_PEER_NULL;
    struct gp_events *lane = traced ? gp_trace_lane(c->key.comm, event, c->key.peer) : NULL;
    if (!row || (traced && !lane))
        return NULL;
    struct gp_route *r = slot_of(gp_address_of(c->key.site), comm, rank);
    if (r->row != row)
        r->pace = (struct gp_pace){0};
    r->key.site = c->key.site;
    r->key.peer = gp_field(c->key.peer);
    r->key.comm = gp_field(c->key.comm);
    r->key.function = gp_field(c->key.function);
    r->key.thread = gp_field(c->key.thread);
    r->key.region = gp_field(c->key.region);
    r->key.size = gp_size_class(&c->moved);
    r->comm = comm;
    r->symbol_and_rank = symbol_and_rank(c->symbol, rank);
    r->epoch = gp_self.epoch;
    r->thread = gp_self.thread;
    r->next = c->next;
    r->row = row;
    r->lane = lane;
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
    struct gp_route *r = slot_of(gp_address_of(c->key.site), comm, rank);
    if (c->clock != GP_COUNTS_IN_THREAD)
        return NULL;
    bool same = r->key.site == c->key.site && r->comm == comm && r->thread == gp_self.thread &&
                r->symbol_and_rank == symbol_and_rank(c->symbol, rank);
    if (c->found || c->result)
        return same ? r : NULL;
    if (same && r->epoch == gp_self.epoch && r->key.region == c->key.region)
        return r;
    return gp_lay_route(c, comm, rank, GP_EVENT_NONE);
}
