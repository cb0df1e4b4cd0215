/* Remembers requests whose bytes come later: receives, file reads, persistent
 * operations and matched messages; and those that may be waited for: collectives
 * and large sends. Takes a lock if threads may be in MPI together; keeps one record for each
 * that is live at the same time: in the shared memory, and then allocated, up to MAX_PENDING.
 *
 * MPI may give a handle to a new request before the thread that completed the
 * old one has come here. So a handle can have several records, and a completion
 * takes the newest that existed when its call began. */
#include "io/files.h"
#include "mpi/bytes.h"
#include "mpi/checker.h"
#include "mpi/neighbours.h"
#include "mpi/peer.h"
#include "mpi/request.h"
#include "mpi/trace_quick.h"

enum { REQUEST, MESSAGE };
enum { MAX_PENDING = 1 << 20 };

struct pending {
    struct gp_link link;
    uint64_t serial;
    struct gp_key key; /* the call that gets the bytes */
    struct gp_flow flow;
    uint32_t awaits;
    int32_t source, tag;
    uint32_t posted;
    bool active, persistent, cancelled, among_neighbours;
    struct gp_moved moved;
    struct gp_object *object;  /* held, to name neighbours, or a wildcard's sender */
    gp_word place;             /* where the program got its handle */
    uint16_t checked, pattern; /* its record for --check, and the one that each start repeats */
    uint16_t file;             /* that it reads */
};

#define SEEN_AS(field, shared)                                                                     \
    (offsetof(struct pending, field) == offsetof(struct gp_request, shared))
_Static_assert(sizeof(struct pending) == sizeof(struct gp_request) &&
                   SEEN_AS(link.handle, handle) && SEEN_AS(link.kind, is_message) &&
                   SEEN_AS(key, key) && SEEN_AS(flow, flow) && SEEN_AS(awaits, awaits) &&
                   SEEN_AS(source, source) && SEEN_AS(tag, tag) && SEEN_AS(posted, posted) &&
                   SEEN_AS(active, active),
               "the collector reads requests");

static struct gp_map map;
static struct pending *spare;
static uint64_t last_serial;

uint64_t gp_pending_serial(void)
{
    return gp_load(&map.count) ? gp_load(&last_serial) : 0;
}

static void recycle(struct pending *p)
{
    p->active = false;
    p->link.handle = 0;
    p->link.next = (struct gp_link *)spare;
    spare = p;
}

/* Returns a listed record, whose call is yet to be filled in, or NULL. The lock is held. */
static struct pending *list(int kind, gp_handle handle)
{
    struct pending *p = spare;
    if (p)
        spare = (struct pending *)p->link.next;
    else if (gp_shared->header.requests < GP_MAX_REQUESTS)
        p = (struct pending *)&gp_shared->requests[gp_shared->header.requests++];
    else if (map.count < MAX_PENDING)
        p = gp_calloc(1, sizeof *p);
    if (p) {
        p->link.handle = handle;
        p->link.kind = kind;
        if (!gp_map_insert(&map, &p->link)) {
            recycle(p);
            p = NULL;
        }
    }
    if (!p) {
        gp_count_loss(GP_LOST_REQUESTS);
        return NULL;
    }
    p->serial = last_serial + 1;
    gp_store(&last_serial, p->serial);
    p->flow.kind = GP_EVENT_NONE;
    p->object = NULL;
    p->persistent = p->cancelled = p->among_neighbours = false;
    p->posted = 0;
    p->checked = p->pattern = 0;
    return p;
}

/* Returns a listed record for the call, or NULL. The lock is held. */
static struct pending *track(struct gp_call *c, int kind, gp_handle handle)
{
    struct pending *p = list(kind, handle);
    if (!p)
        return NULL;
    p->key.site = c->key.site;
    p->key.peer = gp_load_relaxed(c->key.peer);
    p->key.comm = gp_load_relaxed(c->key.comm);
    p->key.function = gp_load_relaxed(c->key.function);
    p->key.thread = gp_load_relaxed(c->key.thread);
    p->key.region = gp_load_relaxed(c->key.region);
    p->awaits = c->awaits;
    if (c->awaits == GP_AWAITS_DATA)
        p->file = c->file;
    p->source = c->source;
    p->tag = kind == MESSAGE || (c->awaits && c->awaits != GP_AWAITS_DATA) ? c->tag : -1;
    p->checked = c->checked_receive;
    p->active = true;
    p->among_neighbours = c->among_neighbours;
    if ((c->awaits && c->source == GP_PEER_ANY) || c->among_neighbours) {
        p->object = c->held;
        c->held = NULL;
    }
    return p;
}

static bool may_wait(const struct gp_flow *flow)
{
    return flow->kind != GP_EVENT_SEND || flow->size > GP_EAGER_BITS ||
           flow->flags & GP_FLAG_SYNCHRONOUS;
}

static bool is_receive(uint32_t awaits)
{
    return awaits == GP_AWAITS_MESSAGE || awaits == GP_AWAITS_REPLY;
}

/* Traces one part of a request's flow. The object is set only if that is among neighbours. */
static bool trace_flow(struct gp_call *c, uint16_t comm, struct gp_flow *flow,
                       const struct gp_object *topology, uint16_t part)
{
    if (unlikely(topology))
        return gp_trace_neighbours(c, comm, flow, topology, part);
    return flow->kind && gp_trace(c, comm, flow, part);
}

/* The call leaves its flow to its request. */
static void hand_over(struct gp_call *c)
{
    c->flow.kind = GP_EVENT_NONE;
    c->among_neighbours = false;
    c->has_request = true;
}

void gp_request_started(struct gp_call *c, gp_word pointer)
{
    const struct gp_object *topology = c->among_neighbours ? c->held : NULL;
    bool follow =
        trace_flow(c, c->key.comm, &c->flow, topology, GP_FLAG_BEGINS) && may_wait(&c->flow);
    uint32_t posted = is_receive(c->awaits) ? gp_trace_post(c, c->key.comm, c->source, c->tag) : 0;
    if (c->awaits || follow || gp_load(&map.count) || unlikely(gp_checking)) {
        gp_handle handle = gp_handle_at(pointer, 0);
        struct pending *p = NULL;
        gp_lock_if_concurrent(&map.lock);
        /* A request of no interest needs a record only to hide an older one. */
        if (c->awaits || follow || gp_checking || gp_map_find(&map, REQUEST, handle))
            p = track(c, REQUEST, handle);
        if (p) {
            p->place = pointer;
            p->posted = posted;
        }
        if (p && follow)
            p->flow = c->flow;
        gp_unlock(&map.lock);
    }
    hand_over(c);
}

bool gp_quick_isent(const struct gp_quick *q, int64_t count, gp_handle type, int tag,
                    gp_word pointer)
{
    const struct gp_key *key = &q->route->key;
    if (unlikely(q->result) || q->route->flags & GP_FLAG_SYNCHRONOUS ||
        (key->size > GP_EAGER_BITS && key->peer != GP_PEER_NULL))
        return false;
    return likely(!gp_map_find(&map, REQUEST, gp_handle_at(pointer, 0))) &&
           gp_quick_moved(q, count, type, tag);
}

bool gp_quick_posted(const struct gp_quick *q, int tag, gp_word pointer)
{
    const struct gp_route *r = q->route;
    if (unlikely(q->result || r->source == GP_PEER_NULL))
        return false;
    struct gp_flow flow = {.tag = tag, .kind = GP_EVENT_RECEIVE, .flags = r->flags};
    if (unlikely(!gp_trace_quickly(&r->key, q->start, r->lane, &flow, GP_POSTED)))
        return false;
    struct pending *p = list(REQUEST, gp_handle_at(pointer, 0));
    if (likely(p)) {
        p->key = r->key;
        p->awaits = GP_AWAITS_MESSAGE;
        p->source = r->source;
        p->tag = tag;
        p->posted = flow.request;
        p->place = pointer;
        p->active = true;
    }
    gp_quick_count(q);
    return true;
}

void gp_request_prepared(struct gp_call *c, gp_word pointer)
{
    if (c->flow.kind > GP_EVENT_RECEIVE)
        gp_trace_persistent(c->key.comm, &c->flow);
    gp_lock_if_concurrent(&map.lock);
    struct pending *p = track(c, REQUEST, gp_handle_at(pointer, 0));
    if (p) {
        p->moved = c->moved;
        p->flow = c->flow;
        p->persistent = true;
        p->pattern = c->checked_receive;
        p->active = false;
    }
    gp_unlock(&map.lock);
    c->moved = (struct gp_moved){0};
    hand_over(c);
}

static const struct gp_object *topology_of(const struct pending *p)
{
    return p->among_neighbours ? p->object : NULL;
}

void gp_requests_activated(struct gp_call *c, int count, gp_word requests)
{
    for (int i = 0; i < count; i++) {
        struct gp_key key = c->key;
        struct gp_moved moved = {0};
        gp_lock_if_concurrent(&map.lock);
        struct pending *p = gp_map_find(&map, REQUEST, gp_handle_at(requests, (size_t)i));
        if (p && p->persistent) {
            key.comm = p->key.comm;
            key.peer = p->key.peer;
            p->key = key;
            p->active = true;
            p->cancelled = false;
            if (unlikely(p->pattern))
                p->checked = gp_checker->restarted(p->pattern);
            if (!p->awaits)
                moved = p->moved;
            if (!trace_flow(c, key.comm, &p->flow, topology_of(p), GP_FLAG_BEGINS))
                p->flow.kind = GP_EVENT_NONE;
            if (is_receive(p->awaits))
                p->posted = gp_trace_post(c, key.comm, p->source, p->tag);
        }
        gp_unlock(&map.lock);
        if (count == 1) {
            c->key = key;
            c->moved = moved;
        } else if (moved.sized) {
            gp_record_bytes(&key, key.peer, &moved);
        }
    }
}

/* A send has had its number, and the receiver may never count it. */
void gp_cancelled(const struct gp_call *c, gp_word pointer)
{
    if (c->result || !gp_mpi.kind)
        return;
    gp_lock_if_concurrent(&map.lock);
    struct pending *p = gp_map_find(&map, REQUEST, gp_handle_at(pointer, 0));
    if (p)
        p->cancelled = true;
    if (!p || !p->awaits)
        gp_count_loss(GP_LOST_EVENTS);
    gp_unlock(&map.lock);
}

void gp_pending_comms(struct gp_comm_set *comms)
{
    gp_lock_if_concurrent(&map.lock);
    for (size_t i = 0; map.count && i < (size_t)1 << map.bits; i++)
        for (const struct gp_link *link = map.buckets[i]; link; link = link->next)
            gp_comm_set_add(comms, ((const struct pending *)link)->key.comm);
    gp_unlock(&map.lock);
}

bool gp_pending_is_idle(gp_handle request)
{
    gp_lock_if_concurrent(&map.lock);
    const struct pending *p = gp_map_find(&map, REQUEST, request);
    bool idle = p && p->persistent && !p->active;
    gp_unlock(&map.lock);
    return idle;
}

/* After MPI_Isendrecv, MPICH's status holds whatever an earlier request left there. */
static gp_word true_status(const struct pending *p, gp_word status)
{
    return p->awaits == GP_AWAITS_REPLY && gp_mpi.kind != GP_ABI_OPENMPI ? 0 : status;
}

/* Credits what a request delivered. Without a status, the size is not known. */
static void record_received(const struct pending *p, gp_word status)
{
    if (!status) {
        gp_count_loss(GP_LOST_RECEIVES);
        gp_record_bytes(&p->key, p->source, &(struct gp_moved){.message_received = true});
    } else if (p->awaits == GP_AWAITS_PARTITIONS) {
        gp_record_bytes(&p->key, p->source, &p->moved);
    } else if (p->awaits == GP_AWAITS_DATA) {
        gp_record_arrival(&p->key, GP_PEER_NONE, status, false);
        gp_file_moved(p->file, GP_FILE_READ, gp_status_bytes(status), 0);
    } else {
        gp_record_arrival(&p->key, gp_peer_sender(p->source, p->object, status), status, true);
    }
}

/* The end of a receive, as it was asked for. */
static inline struct gp_flow end_of_receive(const struct pending *p)
{
    return (struct gp_flow){.peer = p->source,
                            .tag = p->tag,
                            .request = p->posted,
                            .kind = GP_EVENT_RECEIVE,
                            .flags = p->source == GP_PEER_ANY ? GP_FLAG_WILDCARD : 0};
}

static void trace_received(struct gp_call *c, const struct pending *p, enum gp_outcome outcome,
                           gp_word status)
{
    struct gp_flow flow = end_of_receive(p);
    if (outcome == GP_FAILED || (status ? gp_status_cancelled(status) : p->cancelled)) {
        flow.flags |= GP_FLAG_FAILED;
    } else if (status) {
        flow.peer = gp_peer_sender(p->source, p->object, status);
        flow.tag = gp_status_tag(status);
    } else if (p->tag < 0 || p->source == GP_PEER_ANY) {
        gp_count_loss(GP_LOST_EVENTS);
        return;
    }
    if (flow.peer != GP_PEER_OUTSIDE)
        gp_trace(c, p->key.comm, &flow, GP_FLAG_ENDS);
}

static bool is_error(enum gp_outcome outcome)
{
    return outcome == GP_TRUNCATED || outcome == GP_SEEN_TRUNCATED || outcome == GP_FAILED;
}

/* The request was active. */
static void record_end(struct gp_call *c, struct pending *p, enum gp_outcome outcome,
                       gp_word status)
{
    gp_word own = true_status(p, status);
    if (unlikely(p->checked) && p->awaits)
        gp_checker->completed(p->checked, p->object, is_error(outcome) ? 0 : own, p->cancelled);
    if (p->awaits && !is_error(outcome))
        record_received(p, own);
    if (is_receive(p->awaits))
        trace_received(c, p, outcome, own);
    if (!p->flow.kind || outcome == GP_FREED)
        return;
    if (outcome == GP_FAILED || (p->cancelled && own && gp_status_cancelled(own)))
        p->flow.flags |= GP_FLAG_FAILED;
    trace_flow(c, p->key.comm, &p->flow, topology_of(p), GP_FLAG_ENDS);
}

/* Sends that complete at once may all get one handle. Their places tell them apart, unless the
 * program has moved it. */
static GP_SLOW struct pending *find_by_address(struct pending *newest, gp_word place,
                                               uint64_t serial)
{
    enum { MAX_STEPS = 64 };
    struct pending *p = newest;
    for (int i = 0; p && i < MAX_STEPS && !p->awaits && !p->flow.kind;
         i++, p = gp_map_from(p->link.next, REQUEST, p->link.handle))
        if (p->place == place && p->serial <= serial)
            return p;
    return newest;
}

void gp_pending_complete(struct gp_call *c, gp_handle request, gp_word place, uint64_t serial,
                         enum gp_outcome outcome, gp_word status)
{
    gp_lock_if_concurrent(&map.lock);
    struct pending *p = gp_map_find(&map, REQUEST, request);
    while (p && p->serial > serial)
        p = gp_map_from(p->link.next, REQUEST, request);
    if (!p) {
        gp_unlock(&map.lock);
        return;
    }
    if (unlikely(gp_checking))
        p = find_by_address(p, place, serial);
    /* Another thread may reuse the record once it is unlocked. */
    struct pending was = *p;
    bool gone = outcome == GP_TRUNCATED || outcome == GP_FAILED || outcome == GP_FREED ||
                (outcome == GP_COMPLETED && !p->persistent);
    p->active = false;
    if (gone) {
        gp_map_remove(&map, &p->link);
        recycle(p);
    }
    gp_unlock(&map.lock);

    if (was.active)
        record_end(c, &was, outcome, status);
    if (gone && was.object)
        gp_object_drop(was.object);
}

/* Settles a request if it is a plain receive. */
static inline bool complete_quickly(const struct gp_quick *q, struct pending *p, gp_word status)
{
    if (unlikely(p->awaits != GP_AWAITS_MESSAGE || !p->active || p->persistent || p->object) ||
        unlikely(gp_status_cancelled(status)))
        return false;
    int32_t sender = gp_peer_sender(p->source, NULL, status);
    struct gp_lane *lane = gp_lane_in_use(p->key.comm, GP_EVENT_RECEIVE, sender);
    struct gp_flow flow = end_of_receive(p);
    flow.tag = gp_status_tag(status);
    flow.flags |= GP_FLAG_ENDS;
    if (unlikely(!lane || !gp_trace_quickly(&q->route->key, q->start, lane, &flow, GP_DELIVERED)))
        return false;
    gp_record_bytes(&p->key, sender,
                    &(struct gp_moved){.received = gp_status_bytes(status),
                                       .sized = true,
                                       .message_received = true});
    gp_map_remove(&map, &p->link);
    recycle(p);
    return true;
}

bool gp_quick_waited(const struct gp_quick *q, const struct gp_batch *b)
{
    if (unlikely(q->result))
        return false;
    struct pending *p = b->count ? gp_map_find(&map, REQUEST, gp_handle_at(b->saved, 0)) : NULL;
    if (p && (unlikely(p->serial > b->serial) || !complete_quickly(q, p, b->statuses)))
        return false;
    if (!p && unlikely(!gp_trace_other_quickly(&q->route->key, q->start)))
        return false;
    gp_quick_count(q);
    return true;
}

void gp_probed(struct gp_call *c, gp_word flag, gp_word status)
{
    if (gp_flag_is_set(flag) && c->source != GP_PEER_NULL)
        gp_trace_peek(c, gp_peer_sender(c->source, c->held, status), gp_status_tag(status));
}

void gp_matched(struct gp_call *c, gp_word flag, gp_word message, gp_word status)
{
    if (!gp_flag_is_set(flag) || c->source == GP_PEER_NULL)
        return;
    int32_t sender = gp_peer_sender(c->source, c->held, status);
    c->tag = gp_status_tag(status);
    gp_trace_peek(c, sender, c->tag);
    c->key.peer = c->source = sender;
    if (unlikely(gp_checking))
        gp_checker->probed(c);
    gp_lock_if_concurrent(&map.lock);
    track(c, MESSAGE, gp_handle_at(message, 0));
    gp_unlock(&map.lock);
}

void gp_from_message(struct gp_call *c, gp_word message)
{
    c->source = GP_PEER_NULL; /* MPI_MESSAGE_NO_PROC has no record */
    c->tag = -1;
    if (!message || !gp_mpi.kind)
        return;
    gp_lock_if_concurrent(&map.lock);
    struct pending *p = gp_map_find(&map, MESSAGE, gp_handle_at(message, 0));
    if (p) {
        c->key.comm = p->key.comm;
        c->source = p->source;
        c->tag = p->tag;
        if (unlikely(p->checked))
            gp_checker->withdraw(p->checked);
        gp_map_remove(&map, &p->link);
        recycle(p);
    }
    gp_unlock(&map.lock);
    c->key.peer = c->source;
}
