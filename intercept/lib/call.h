/* The steps of every wrapper: enter, the rule's Before, start, the real call,
 * stop, the rule's Success and After, leave. */
#pragma once
#include "abi.h"
#include "self.h"
#include "table.h"

struct gp_call {
    gp_fn next;
    struct gp_key key;
    struct gp_frame outer; /* the rest is set only if its stack is not 0 */
    bool outermost;        /* no other call of this thread is being timed */
    uint64_t start, before, ticks;
    uint32_t clock; /* a GP_COUNTS value */
    int result;
    unsigned symbol;
    bool timed; /* else ticks is an estimate */
    /* A local call in a long gap. Unless it is long itself, the gap goes on after it. */
    bool in_gap;

    struct gp_moved moved;
    uint32_t awaits; /* a GP_AWAITS value */
    int32_t source;  /* a receive's peer, in the terms of gp_key.peer */
    int32_t tag;     /* and its tag, if awaits is set; negative for any */
    struct gp_flow flow;
    /* A poll that found something. It then stands for the polls before it too:
     * they began lead ticks earlier, of which between lay outside MPI. */
    bool found;
    uint64_t lead, between;
    struct gp_view view;
    struct gp_object *held; /* a reference that lasts until the call leaves */

    /* Under --check: 1 + the index of its records, or 0. */
    uint16_t checked_send, checked_receive;

    /* A handle that we had not seen. It is examined once the call has succeeded. */
    struct {
        bool pending, hold;
        gp_handle handle;
        int peer, source;
    } unseen;
};

/* Whether threads may be in MPI at the same time. */
GP_EXTERN bool gp_concurrent;

/* For data that only MPI calls use. Otherwise the program keeps its threads apart. */
static inline void gp_lock_if_concurrent(gp_mutex *m)
{
    if (unlikely(gp_concurrent))
        gp_lock(m);
}

/* Whether arguments are recorded for --check. */
GP_EXTERN bool gp_checking;

/* These note what a call would be waiting for, should it never return. */
static inline void gp_with_tag(const struct gp_call *c, int tag)
{
    if (likely(c->outermost))
        gp_self.thread->call_tag = tag;
}

static inline void gp_with_tags(const struct gp_call *c, int send_tag, int tag)
{
    gp_with_tag(c, tag);
    if (likely(c->outermost)) {
        gp_self.thread->call_send_tag = send_tag;
        gp_self.thread->call_source = c->source;
    }
}

/* Sets c to a call about which nothing more is known yet. */
void gp_begin(struct gp_call *c, unsigned symbol, uintptr_t site);
/* Returns false if the call is to be forwarded to c->next unrecorded. */
bool gp_enter(struct gp_call *c, uintptr_t site, uintptr_t stack);
#define GP_ENTER(c)                                                                                \
    gp_enter(c, (uintptr_t)__builtin_return_address(0), (uintptr_t)__builtin_frame_address(0))

void gp_start(struct gp_call *c);
void gp_stop(struct gp_call *c, int result);
/* Says whether the call succeeded and its arguments can be understood. */
bool gp_succeeded(struct gp_call *c);
/* Records the call and returns its result. */
int gp_leave(struct gp_call *c);
