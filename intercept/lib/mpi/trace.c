/* Keeps a bounded sample of the events in which ranks can wait for each other,
 * such that both sides keep the same ones without a message. docs/internals/waiting.md
 * gives the method. Takes one lane of the shared memory for each peer and kind,
 * and takes a lock only if threads may be in MPI together. */
#include "mpi/trace.h"

#include "core/map.h"
#include "core/site.h"
#include "mpi/activity.h"
#include "mpi/polls.h"

enum {
    RECENT = 256,
    /* The tags of collectives go on from the values of gp_kind, and GP_TAG_OF_NON_BLOCKING. */
    TAG_OF_PREPARING = 4,
    FIRST_THRESHOLD = 256,
};

/* What the lanes of collectives have in place of a peer. */
enum { BLOCKING, NON_BLOCKING };

/* How the rank stood when an event began, and how long that lasted. */
struct mark {
    uint64_t entry, busy, contended, duration;
};

/* The events of one kind with one peer on one communicator. Those that only end a flow have their
 * own. */
struct gp_events {
    struct gp_link link;
    struct mark marks[2]; /* of the last two calls */
    uint16_t latest;
    bool needs_all;
    uint32_t counts[GP_TAG_CLASSES + 2];
};

_Static_assert(sizeof(struct gp_events) == sizeof(struct gp_lane) &&
                   offsetof(struct gp_events, counts) == offsetof(struct gp_lane, counts) &&
                   offsetof(struct gp_events, link.handle) == offsetof(struct gp_lane, peer),
               "the collector reads lanes");

static struct gp_map lanes;
static struct gp_events *recent[RECENT];
static const struct gp_events
    *last_global_collective; /* of the last blocking collective that needed all ranks */

/* For each communicator, what stands for the last event of a lane that has had none. */
static struct mark creation_marks[GP_MAX_COMMS];
static struct gp_events *spare_lanes;
static uint64_t lanes_made;

static struct gp_events *lane_at(uint32_t index)
{
    return (struct gp_events *)&gp_shared->lanes[index];
}

static uint16_t comm_of(const struct gp_events *lane)
{
    return (uint16_t)(lane->link.handle >> 32);
}

static void free_lane(struct gp_events *lane)
{
    lane->link.handle = UINTPTR_MAX;
    lane->link.next = (struct gp_link *)spare_lanes;
    spare_lanes = lane;
}

static GP_SLOW struct gp_events *new_lane(gp_handle key)
{
    struct gp_header *h = &gp_shared->header;
    if (!spare_lanes && h->lanes < GP_MAX_LANES) {
        free_lane(lane_at(h->lanes));
        gp_store(&h->lanes, h->lanes + 1);
    }
    struct gp_events *lane = spare_lanes;
    if (lane) {
        spare_lanes = (struct gp_events *)lane->link.next;
        *lane = (struct gp_events){.link.handle = key};
        lane->marks[0] = creation_marks[comm_of(lane)];
        lane->marks[0].entry = lane->marks[0].entry ?: h->init_end;
        for (size_t i = 0; i < GP_LENGTH(lane->counts); i++)
            lane->counts[i] = gp_shared->comms[comm_of(lane)].first_sequence;
        gp_store(&lanes_made, lanes_made + 1);
        if (gp_map_insert(&lanes, &lane->link))
            return lane;
        free_lane(lane);
    }
    gp_count_loss(GP_LOST_EVENTS);
    return NULL;
}

static inline bool is_collective(uint8_t kind)
{
    return kind >= GP_EVENT_ALL && kind <= GP_EVENT_LOOSE;
}

static inline gp_handle key_of(uint16_t comm, uint8_t kind, int32_t peer, bool only_ends)
{
    return (uint32_t)peer | (uint64_t)comm << 32 | (uint64_t)kind << 48 | (uint64_t)only_ends << 56;
}

static inline struct gp_events **recent_slot(uint16_t comm, uint8_t kind, int32_t peer,
                                             bool only_ends)
{
    return &recent[((uint32_t)peer * 4 + kind * 2U + only_ends + comm) % RECENT];
}

static inline struct gp_events *lane_of(uint16_t comm, uint8_t kind, int32_t peer, bool only_ends)
{
    gp_handle key = key_of(comm, kind, peer, only_ends);
    struct gp_events **slot = recent_slot(comm, kind, peer, only_ends);
    if (likely(*slot && (*slot)->link.handle == key))
        return *slot;
    struct gp_events *lane = gp_map_find(&lanes, 0, key);
    return *slot = likely(lane) ? lane : new_lane(key);
}

static inline uint32_t *count_of(struct gp_events *lane, int32_t tag)
{
    if (likely((uint32_t)tag < GP_TAG_CLASSES))
        return &lane->counts[tag];
    return &lane->counts[likely(tag >= 0) ? (uint32_t)tag % GP_TAG_CLASSES
                                          : GP_TAG_CLASSES + (tag & 1U)];
}

/* All ranks hash the sequence number, so they keep the same events. The hashes of successive runs
 * step by the golden ratio: they spread evenly, match no loop's period, and lie strictly between 0
 * and 1. */
static inline uint64_t weight_needed(uint32_t sequence, uint64_t threshold)
{
    uint32_t hash = (sequence / GP_EVENT_RUN + 1) * 0x9e3779b9U | 1;
    return (uint64_t)((unsigned __int128)((uint64_t)hash << 32) * threshold >> 64);
}

static uint32_t budget(void)
{
    uint32_t share =
        GP_JOB_EVENTS / (gp_shared->header.size > 0 ? (uint32_t)gp_shared->header.size : 1);
    return share < GP_MIN_EVENTS ? GP_MIN_EVENTS : (uint32_t)gp_min(share, GP_MAX_EVENTS);
}

/* Ticks as their leading GP_SPAN_BITS bits, below the number of bits left out. */
static uint32_t pack(uint64_t ticks)
{
    unsigned left_out = (unsigned)gp_sub_or_zero(gp_bit_length(ticks), GP_SPAN_BITS);
    return left_out << GP_SPAN_BITS | (uint32_t)(ticks >> left_out);
}

static uint64_t unpack(uint32_t span)
{
    return (uint64_t)(span % (1U << GP_SPAN_BITS)) << (span >> GP_SPAN_BITS);
}

static bool still_kept(const struct gp_event *e, uint64_t threshold)
{
    uint64_t before =
        unpack(e->earlier) + unpack(e->previous) + unpack(e->mpi) + unpack(e->compute);
    return before + e->duration >= weight_needed(e->sequence, threshold);
}

/* Raises the threshold until a quarter of the room is free. */
static void thin_out(struct gp_trace *t)
{
    gp_add(&t->version, 1);
    uint32_t count = (uint32_t)gp_min(t->count, GP_MAX_EVENTS);
    while (count > budget() / 4 * 3) {
        t->threshold = t->threshold ? t->threshold + t->threshold / 2 + 1 : FIRST_THRESHOLD;
        uint32_t left = 0;
        for (uint32_t i = 0; i < count && t->threshold < INT64_MAX / 2; i++)
            if (still_kept(&t->events[i], t->threshold))
                t->events[left++] = t->events[i];
        count = left;
    }
    t->count = count;
    gp_add(&t->version, 1);
}

/* Returns the mark of a lane's last collective if that came between two others, and else the
 * earlier. */
static const struct mark *last_collective_between(const struct gp_events *lane,
                                                  const struct mark *then, const struct mark *now)
{
    const struct mark *met = lane ? &lane->marks[lane->latest] : NULL;
    return met && met->entry > then->entry && met->entry + met->duration <= now->entry ? met : then;
}

/* What came before the ranks last met cannot be why one is late now. */
static GP_SLOW void store_event(const struct gp_call *c, uint16_t comm, const struct gp_flow *flow,
                                uint8_t part, const struct mark *then, const struct mark *now)
{
    const struct mark *own = then;
    then = last_collective_between(
        gp_map_find(&lanes, 0, key_of(comm, GP_EVENT_ALL, BLOCKING, false)), then, now);
    then = last_collective_between(last_global_collective, then, now);
    uint64_t since = gp_sub_or_zero(now->entry, then->entry),
             previous = gp_min(then->duration, since);
    int64_t spent = (int64_t)(now->busy - then->busy - previous);
    uint64_t mpi = gp_min(spent > 0 ? (uint64_t)spent : 0, since - previous);
    uint64_t compute = since - previous - mpi;
    struct gp_event e = {
        .entry = now->entry,
        .duration = now->duration,
        .site = c->key.site,
        .earlier = then == own ? 0 : pack(then->entry - own->entry + previous),
        .previous = then == own ? pack(previous) : 0,
        .mpi = pack(mpi),
        .compute = pack(compute),
        .contended = pack(gp_min(now->contended - then->contended, compute)),
        .between = c->found ? pack(c->between) : 0,
        .visit = pack(gp_min(gp_sub_or_zero(now->entry, gp_self.visit_start), since)),
        .sequence = flow->sequence,
        .peer = flow->peer,
        .tag = flow->tag,
        .comm = comm,
        .function = c->key.function,
        .region = (uint8_t)c->key.region,
        .kind = flow->kind,
        .part = part,
        .size = flow->size,
    };
    struct gp_trace *t = &gp_shared->trace;
    if (t->count >= budget())
        thin_out(t);
    if (flow->kind == GP_EVENT_FINALIZE || still_kept(&e, t->threshold)) {
        t->events[t->count] = e;
        gp_store(&t->count, t->count + 1);
    }
}

/* Marks a lane's new last call. Busy is the rank's time in MPI at its end. */
static inline struct mark *advance(struct gp_events *lane, uint64_t entry, uint64_t duration,
                                   uint64_t busy)
{
    struct mark *now = &lane->marks[lane->latest ^= 1];
    now->entry = entry;
    now->duration = duration;
    now->busy = busy + gp_load_relaxed(gp_activity.between) - duration;
    now->contended = gp_load_relaxed(gp_activity.contended);
    return now;
}

/* An event weighs the time from the start of its lane's last call to the end of
 * its own. That bounds the waiting in it, and is much the same on the other side. */
static inline void note_event(const struct gp_call *c, uint16_t comm, const struct gp_flow *flow,
                              uint8_t part, struct gp_events *lane)
{
    uint64_t entry = c->start, end = c->start + c->ticks;
    if (unlikely(c->found))
        entry -= c->lead;
    if (unlikely(gp_self.streak.polls))
        gp_end_streak(c);
    struct mark *now = &lane->marks[lane->latest];
    uint64_t weight = end - entry;
    if (likely(now->entry != entry)) { /* else this call has ended another of the lane's flows */
        weight = end - gp_min(now->entry, entry);
        now = advance(lane, entry, end - entry, gp_mpi_ticks(end));
    } else {
        weight += gp_sub_or_zero(entry, lane->marks[lane->latest ^ 1].entry);
    }
    if (unlikely(weight >= weight_needed(flow->sequence, gp_shared->trace.threshold)))
        store_event(c, comm, flow, part, &lane->marks[lane->latest ^ 1], now);
}

static inline bool is_traced(uint16_t comm)
{
    if (likely(comm < GP_MAX_COMMS))
        return gp_load(&gp_shared->header.state) == GP_STATE_RUNNING;
    if (comm == GP_COMM_FOLDED)
        gp_count_loss(GP_LOST_EVENTS);
    return false;
}

bool gp_trace(const struct gp_call *c, uint16_t comm, struct gp_flow *flow, uint8_t part)
{
    if (unlikely(!is_traced(comm)))
        return false;
    gp_lock_if_concurrent(&lanes.lock);
    int32_t peer = flow->peer;
    if (is_collective(flow->kind)) {
        peer = part == (GP_PART_BEGINS | GP_PART_ENDS) ? BLOCKING : NON_BLOCKING;
        if (peer == NON_BLOCKING && flow->tag < GP_FIRST_PERSISTENT_TAG)
            flow->tag = GP_TAG_OF_NON_BLOCKING;
    }
    struct gp_events *lane = lane_of(comm, flow->kind, peer, part == GP_PART_ENDS);
    if (likely(lane)) {
        if (unlikely(is_collective(flow->kind) && flow->tag >= GP_FIRST_PERSISTENT_TAG))
            flow->sequence += part & GP_PART_BEGINS;
        else if (part & GP_PART_BEGINS)
            flow->sequence = (*count_of(lane, flow->tag))++;
        note_event(c, comm, flow, part, lane);
        if (flow->kind == GP_EVENT_ALL && peer == BLOCKING &&
            c->view.size == gp_shared->header.size) {
            lane->needs_all = true;
            last_global_collective = lane;
        }
    }
    gp_unlock(&lanes.lock);
    return lane != NULL;
}

void gp_trace_receive(const struct gp_call *c, uint16_t comm, int32_t sender, int tag)
{
    struct gp_flow flow;
    flow.kind = GP_EVENT_RECEIVE;
    flow.peer = sender;
    flow.tag = tag;
    flow.size = GP_SIZE_NONE;
    if (likely(sender >= 0))
        gp_trace(c, comm, &flow, GP_PART_BEGINS | GP_PART_ENDS);
}

struct gp_events *gp_trace_lane(uint16_t comm, uint8_t kind, int32_t peer)
{
    peer = is_collective(kind) ? BLOCKING : peer;
    gp_handle key = key_of(comm, kind, peer, false);
    struct gp_events *lane = *recent_slot(comm, kind, peer, false);
    return likely(lane && lane->link.handle == key) ? lane : gp_map_find(&lanes, 0, key);
}

bool gp_trace_quickly(struct gp_events *lane, int tag, uint64_t start, uint64_t ticks)
{
    uint32_t *count = count_of(lane, tag);
    uint64_t weight = start + ticks - lane->marks[lane->latest].entry;
    if (unlikely(gp_self.streak.polls) ||
        unlikely(weight >= weight_needed(*count, gp_shared->trace.threshold)))
        return false;
    ++*count;
    advance(lane, start, ticks, gp_activity.busy);
    if (lane->needs_all)
        last_global_collective = lane;
    return true;
}

GP_SLOW void gp_trace_peek(const struct gp_call *c, int32_t sender, int tag)
{
    if (sender < 0 || !is_traced(c->key.comm))
        return;
    gp_lock_if_concurrent(&lanes.lock);
    struct gp_events *lane = lane_of(c->key.comm, GP_EVENT_RECEIVE, sender, false);
    uint32_t next = lane ? *count_of(lane, tag) : 0;
    gp_unlock(&lanes.lock);
    if (lane)
        gp_trace(c, c->key.comm,
                 &(struct gp_flow){sender, tag, next, GP_EVENT_RECEIVE, GP_SIZE_NONE},
                 GP_PART_ENDS);
}

void gp_trace_persistent(uint16_t comm, struct gp_flow *flow)
{
    gp_lock_if_concurrent(&lanes.lock);
    struct gp_events *lane =
        is_traced(comm) ? lane_of(comm, flow->kind, NON_BLOCKING, false) : NULL;
    if (lane)
        flow->tag =
            GP_FIRST_PERSISTENT_TAG + (int32_t)(lane->counts[TAG_OF_PREPARING]++ % (1 << 30));
    else
        flow->kind = GP_EVENT_NONE;
    flow->sequence = UINT32_MAX;
    gp_unlock(&lanes.lock);
}

/* It counts as the world's next synchronising collective, and is always kept. */
void gp_trace_finalize(const struct gp_call *c, uint64_t now)
{
    uint16_t world = c->key.comm;
    if (!is_traced(world))
        return;
    if (gp_is_long_gap(now))
        gp_after_long_gap(now);
    gp_note_site(c->key.site);
    gp_lock_if_concurrent(&lanes.lock);
    const struct gp_events *lane = lane_of(world, GP_EVENT_ALL, BLOCKING, false);
    struct gp_flow flow = {.peer = GP_PEER_NONE, .kind = GP_EVENT_FINALIZE, .size = GP_SIZE_NONE};
    struct mark mark = {now, gp_mpi_ticks(now) + gp_load_relaxed(gp_activity.between),
                        gp_load_relaxed(gp_activity.contended), 0};
    if (lane)
        store_event(c, world, &flow, GP_PART_BEGINS | GP_PART_ENDS, &lane->marks[lane->latest],
                    &mark);
    gp_unlock(&lanes.lock);
}

/* The members last met when the parent's did, or else just now. */
void gp_trace_new_comm(uint16_t comm, uint16_t parent, bool adopted)
{
    if (comm >= GP_MAX_COMMS)
        return;
    struct mark created = {0};
    gp_lock_if_concurrent(&lanes.lock);
    if (parent < GP_MAX_COMMS) {
        const struct gp_events *met = gp_trace_lane(parent, GP_EVENT_ALL, BLOCKING);
        created = met ? met->marks[met->latest] : creation_marks[parent];
    } else if (!adopted) {
        created.entry = gp_ticks();
        created.busy = gp_mpi_ticks(created.entry) + gp_load_relaxed(gp_activity.between);
        created.contended = gp_load_relaxed(gp_activity.contended);
    }
    creation_marks[comm] = (struct mark){created.entry + created.duration,
                                         created.busy + created.duration, created.contended, 0};
    gp_unlock(&lanes.lock);
}

uint64_t gp_lanes_made(void)
{
    return gp_load(&lanes_made);
}

void gp_trace_usage(const struct gp_comm_set *comms, struct gp_comm_usage *loads)
{
    gp_lock_if_concurrent(&lanes.lock);
    for (uint32_t i = 0; i < gp_shared->header.lanes; i++)
        if (gp_comm_set_has(comms, comm_of(lane_at(i))))
            loads[comm_of(lane_at(i))].records++;
    gp_unlock(&lanes.lock);
}

void gp_trace_forget(const struct gp_comm_set *comms)
{
    static struct gp_events last_met;
    gp_lock_if_concurrent(&lanes.lock);
    for (uint32_t i = 0; i < gp_shared->header.lanes; i++) {
        struct gp_events *lane = lane_at(i);
        if (!gp_comm_set_has(comms, comm_of(lane)))
            continue;
        if (last_global_collective == lane) {
            last_met = *lane;
            last_global_collective = &last_met;
        }
        gp_map_remove(&lanes, &lane->link);
        free_lane(lane);
    }
    gp_unlock(&lanes.lock);
}

void gp_trace_comms(struct gp_comm_set *comms)
{
    gp_lock_if_concurrent(&lanes.lock);
    for (uint32_t i = 0; i < gp_shared->trace.count; i++)
        gp_comm_set_add(comms, gp_shared->trace.events[i].comm);
    gp_unlock(&lanes.lock);
}
