/* The steps of every wrapper: enter, the rule's Before, start, the real call,
 * stop, the rule's Success and After, leave. */
#pragma once
#include "abi.h"
#include "self.h"
#include "table.h"

/* What a request will deliver when it completes. */
enum gp_awaits {
    GP_AWAITS_NOTHING,
    GP_AWAITS_MESSAGE,
    GP_AWAITS_REPLY,      /* the receiving half of MPI_Isendrecv */
    GP_AWAITS_PARTITIONS, /* a message whose size is known beforehand */
    GP_AWAITS_DATA,       /* from a file */
};

/* A call's part in a message or a collective, by which the other side finds it. */
struct gp_flow {
    int32_t peer, tag;
    uint32_t sequence;
    uint8_t kind; /* a GP_EVENT value; the rest means nothing while it is GP_EVENT_NONE */
    uint8_t size;
};

struct gp_call {
    gp_fn next;
    struct gp_key key;
    struct gp_frame outer; /* the rest is set only if its stack is not 0 */
    bool outermost;        /* no other call of this thread is being timed */
    uint64_t start, before, ticks;
    uint32_t clock; /* a GP_COUNTS value */
    int result;

    struct gp_moved moved;
    enum gp_awaits awaits;
    int32_t source; /* a receive's peer, in the terms of gp_key.peer */
    int32_t tag;    /* and its tag, if awaits is set; negative for any */
    struct gp_flow flow;
    /* A poll that found something. It then stands for the polls before it too:
     * they began lead ticks earlier, of which between lay outside MPI. */
    bool found;
    uint64_t lead, between;
    struct gp_view view;
    struct gp_object *held; /* a reference that lasts until the call leaves */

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
