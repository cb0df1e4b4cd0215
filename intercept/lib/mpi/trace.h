#pragma once
#include "mpi/call.h"

/* Tags that no message has: the two signals of a window's post, start, complete and wait. */
enum { GP_TAG_POSTED = -1, GP_TAG_COMPLETED = -2 };

/* These say what a call that has succeeded takes part in. It is traced as it
 * leaves, unless it returns a request. */
static inline void gp_sends(struct gp_call *c, int tag)
{
    if (c->key.peer < 0)
        return;
    c->flow.kind = GP_EVENT_SEND;
    c->flow.peer = c->key.peer;
    c->flow.tag = tag;
    /* These wait for their receive at any size. */
    bool synchronous = c->key.function == GP_FN_Issend || c->key.function == GP_FN_Ssend_init;
    c->flow.size = synchronous ? GP_SIZE_NONE : gp_size_class(&c->moved);
}

/* A communicator, its windows and its files each number their own collectives. */
static inline void gp_meets(struct gp_call *c, uint8_t pattern, enum gp_kind over)
{
    if (!c->view.object || (c->view.size == 1 && !c->view.inter))
        return;
    c->flow.kind = c->view.inter && pattern != GP_EVENT_ALL ? GP_EVENT_LOOSE : pattern;
    c->flow.peer = c->key.peer;
    c->flow.tag = over;
    c->flow.size = gp_size_class(&c->moved);
}

/* Notes a call's part in a flow, which gets its number if the call begins it.
 * Returns false if flows like it cannot be followed. */
bool gp_trace(const struct gp_call *c, uint16_t comm, struct gp_flow *flow, uint8_t part);
/* A receive is numbered when it completes, because only then are its sender and tag sure. */
void gp_trace_receive(const struct gp_call *c, uint16_t comm, int32_t sender, int tag);

/* Returns the lane of blocking calls of a kind, if there has been one. */
struct gp_events *gp_trace_lane(uint16_t comm, uint8_t kind, int32_t peer);
/* Numbers an event that need not be kept. For any other it returns false, and does nothing. */
bool gp_trace_quickly(struct gp_events *lane, int tag, uint64_t start, uint64_t ticks);

/* The call has seen the next such message, and left it there. */
void gp_trace_peek(const struct gp_call *c, int32_t sender, int tag);
/* Gives a persistent collective numbers of its own: members may start several in any order. */
void gp_trace_persistent(uint16_t comm, struct gp_flow *flow);
/* The call is about the world. */
void gp_trace_finalize(const struct gp_call *c, uint64_t now);

/* For a new communicator. The parent is GP_COMM_NONE unless all members know it. */
void gp_trace_new_comm(uint16_t comm, uint16_t parent, bool adopted);
/* How many lanes have ever been made. */
uint64_t gp_lanes_made(void);
/* For freed communicators: count their lanes in loads, and free those. */
void gp_trace_usage(const struct gp_comm_set *comms, struct gp_comm_usage *loads);
void gp_trace_forget(const struct gp_comm_set *comms);
/* Adds the communicators to which any event refers. */
void gp_trace_comms(struct gp_comm_set *comms);
