/* What a wrapper knows of the call that it is recording. */
#pragma once
#include "core/self.h"
#include "mpi/abi.h"
#include "mpi/call_table.h"

struct gp_call {
    gp_fn next;
    struct gp_key key;
    struct gp_frame outer; /* the rest is set only if its stack is not 0 */
    bool outermost;        /* no other call of this thread is being timed */
    uint64_t start, end, before, ticks;
    uint32_t clock; /* a GP_COUNTS value */
    int result;
    unsigned symbol;
    bool timed; /* else ticks is an estimate */

    struct gp_moved moved;
    uint32_t awaits; /* a GP_AWAITS value */
    int32_t source;  /* a receive's peer, in the terms of gp_key.peer */
    int32_t tag;     /* and its tag, if awaits is set; negative for any */
    struct gp_flow flow;
    bool among_neighbours; /* its flow is traced as messages between those */
    bool has_request;      /* it has returned one */
    bool found;            /* it is a poll, and has found something */
    bool traced;           /* it has had an event */
    struct gp_view view;
    struct gp_object *held; /* a reference that lasts until the call leaves */

    /* Set only in a call of MPI-IO: its index among the files, and a gp_access. */
    uint16_t file;
    uint8_t access;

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
