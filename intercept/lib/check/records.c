/* Keeps the records of --check. A channel is one kind of record with one peer and tag on one
 * communicator, and equal calls in a row on it share a record. Once there is no room, nothing more
 * is recorded, so what there is stays in step with the other side. Takes a lock if threads may be
 * in MPI together. */
#include "check/check.h"
#include "core/site.h"
#include "mpi/peer.h"

enum { SLOT_BITS = 15, ANY_TAG = -1 };
_Static_assert(2 * GP_MAX_CHECKS <= 1 << SLOT_BITS, "the index must keep empty slots");

static gp_mutex lock;
static uint16_t latest[1 << SLOT_BITS]; /* of each channel */

static inline struct gp_check *record_at(uint16_t number)
{
    return &gp_shared->check.records[number - 1];
}

/* A collective's tag is its root, and no part of its channel. */
static inline uint16_t *slot_of(const struct gp_check *r)
{
    int32_t tag = r->kind == GP_CHECK_COLLECTIVE ? 0 : r->tag;
    uint64_t key = ((uint64_t)(uint32_t)r->peer << 32 | (uint32_t)tag) + ((uint64_t)r->comm << 20) +
                   ((uint64_t)r->kind << 56);
    for (size_t slot = gp_hash_slot(key, SLOT_BITS);; slot = (slot + 1) % GP_LENGTH(latest)) {
        const struct gp_check *other = latest[slot] ? record_at(latest[slot]) : NULL;
        if (!other || (other->peer == r->peer && other->comm == r->comm && other->kind == r->kind &&
                       (other->tag == tag || r->kind == GP_CHECK_COLLECTIVE)))
            return &latest[slot];
    }
}

static inline bool same_arguments(const struct gp_check *a, const struct gp_check *b)
{
    return a->site == b->site && a->count == b->count && a->type == b->type &&
           a->function == b->function && a->tag == b->tag && a->count2 == b->count2 &&
           a->type2 == b->type2 && a->op == b->op && a->flags == b->flags;
}

/* The lock is held. */
static uint16_t append(const struct gp_check *r, uint64_t repeat)
{
    struct gp_checking *state = &gp_shared->check.summary;
    if (state->stopped)
        return 0;
    uint16_t *slot = slot_of(r);
    if (likely(*slot && same_arguments(record_at(*slot), r))) {
        record_at(*slot)->repeat += repeat;
        return *slot;
    }
    /* Each record keeps its communicator's, and those must not run out. */
    if (state->checks == GP_MAX_CHECKS || gp_load(&gp_shared->header.comms) > GP_MAX_COMMS / 4) {
        state->stopped = true;
        return 0;
    }
    gp_note_site(r->site);
    gp_shared->check.records[state->checks] = *r;
    gp_shared->check.records[state->checks].repeat = repeat;
    gp_store(&state->checks, state->checks + 1);
    return *slot = (uint16_t)state->checks;
}

static void list_comms(struct gp_comm_set *comms)
{
    for (uint32_t i = 0; i < gp_load(&gp_shared->check.summary.checks); i++)
        gp_comm_set_add(comms, gp_shared->check.records[i].comm);
}

/* The other side may record a call that we cannot: on a communicator beyond the limit, or the first
 * on one that was made out of our sight. */
static uint16_t add(const struct gp_call *c, struct gp_check *r, uint64_t repeat)
{
    if (r->peer == GP_PEER_NULL)
        return 0;
    r->site = c->key.site;
    r->function = c->key.function;
    r->comm = c->key.comm;
    gp_lock_if_concurrent(&lock);
    gp_shared->check.summary.operations += r->kind <= GP_CHECK_COLLECTIVE ? repeat : 0;
    bool followed = r->comm < GP_MAX_COMMS &&
                    (r->kind == GP_CHECK_COLLECTIVE || r->peer >= 0 || r->peer == GP_PEER_ANY);
    uint16_t number = followed ? append(r, repeat) : 0;
    gp_unlock(&lock);
    if (unlikely(r->comm == GP_COMM_FOLDED ||
                 (c->unseen.pending && c->unseen.handle != gp_mpi.comm_null)))
        gp_shared->check.summary.stopped = true;
    return number;
}

GP_SLOW uint16_t gp_check_add(const struct gp_call *c, struct gp_check record)
{
    return add(c, &record, 1);
}

static uint16_t add_message(const struct gp_call *c, uint8_t kind, int64_t count, gp_handle type,
                            int tag, uint8_t flags, uint64_t repeat)
{
    struct gp_check r = {.kind = kind,
                         .peer = kind == GP_CHECK_SEND ? c->key.peer : c->source,
                         .tag = tag < 0 ? ANY_TAG : tag,
                         .count = count,
                         .flags = flags};
    if (r.peer != GP_PEER_NULL && c->key.comm < GP_MAX_COMMS)
        r.type = gp_signature(count, type);
    return add(c, &r, repeat);
}

GP_SLOW void gp_check_send(struct gp_call *c, int64_t count, gp_handle type, int tag)
{
    c->checked_send = add_message(c, GP_CHECK_SEND, count, type, tag, 0, 1);
}

GP_SLOW void gp_check_receive(struct gp_call *c, int64_t count, gp_handle type, int tag)
{
    c->checked_receive = add_message(c, GP_CHECK_RECEIVE, count, type, tag, 0, 1);
}

/* Until it is received, the message goes to something like a wildcard, which suits any. */
static void probed(struct gp_call *c)
{
    c->checked_receive = add_message(c, GP_CHECK_RECEIVE, 1, 0, ANY_TAG, 0, 1);
}

static void withdraw(uint16_t checked)
{
    gp_lock_if_concurrent(&lock);
    record_at(checked)->repeat--;
    gp_shared->check.summary.operations--;
    gp_unlock(&lock);
}

/* Its place among the receives was that of the probe. */
GP_SLOW void gp_check_matched(struct gp_call *c, int64_t count, gp_handle type)
{
    add_message(c, GP_CHECK_RECEIVE, count, type, c->tag, GP_CHECK_LOOSE, 1);
}

GP_SLOW void gp_check_prepared(struct gp_call *c, uint8_t kind, int64_t count, gp_handle type,
                               int tag)
{
    c->checked_receive = add_message(c, kind, count, type, tag, 0, 0);
}

static uint16_t restarted(uint16_t pattern)
{
    gp_lock_if_concurrent(&lock);
    gp_shared->check.summary.operations++;
    uint16_t number = append(record_at(pattern), 1);
    gp_unlock(&lock);
    return number;
}

static inline bool is_wildcard(const struct gp_check *r)
{
    return r->peer == GP_PEER_ANY || r->tag == ANY_TAG;
}

/* A wildcard's record counts the receives whose message is not known. Once it is, one moves to that
 * channel. */
static void resolve(struct gp_check *wildcard, const struct gp_object *object, gp_word status,
                    uint8_t flags)
{
    struct gp_check r = *wildcard;
    r.peer = gp_peer_sender(r.peer, object, status);
    r.tag = gp_status_tag(status);
    r.flags = flags;
    if (r.peer < 0 || append(&r, 1))
        wildcard->repeat--;
}

/* A send that failed sent nothing. A receive may have taken its message or not, so nothing after it
 * is sure. */
GP_SLOW void gp_check_end(struct gp_call *c, gp_word status)
{
    struct gp_check *receive = c->checked_receive ? record_at(c->checked_receive) : NULL;
    if (likely(!c->result && !(receive && status && is_wildcard(receive))))
        return;
    gp_lock_if_concurrent(&lock);
    if (!c->result)
        resolve(receive, c->held, status, 0);
    else if (receive)
        receive->flags |= GP_CHECK_LAST;
    if (c->result && c->checked_send && receive)
        record_at(c->checked_send)->flags |= GP_CHECK_LAST;
    else if (c->result && c->checked_send)
        record_at(c->checked_send)->repeat--;
    gp_unlock(&lock);
}

/* Requests complete in any order, while messages go to them in the order of their start. */
static void completed(uint16_t checked, const struct gp_object *object, gp_word status,
                      bool cancelling)
{
    struct gp_check *r = record_at(checked);
    gp_lock_if_concurrent(&lock);
    if (status && gp_status_cancelled(status)) {
        r->repeat--;
        gp_shared->check.summary.operations--;
    } else if (status && is_wildcard(r)) {
        resolve(r, object, status, GP_CHECK_LOOSE);
    } else if (!status && cancelling && !is_wildcard(r)) {
        r->repeat--;
        r->flags |= GP_CHECK_LAST;
    } else if (!status && cancelling) { /* it may have taken a message or not */
        r->type = 0;
    }
    gp_unlock(&lock);
}

const struct gp_checker gp_check_hooks = {
    .probed = probed,
    .withdraw = withdraw,
    .restarted = restarted,
    .completed = completed,
    .type_freeing = gp_signature_forget,
    .list_comms = list_comms,
};
