/* The steps of every wrapper: enter, the rule's Before, start, the real call,
 * stop, the rule's Success and After, leave. */
#pragma once
#include "mpi/route.h"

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

/* Fills in c as if it had come by the slow path, up to gp_stop. */
void gp_resume(struct gp_call *c, const struct gp_quick *q);
