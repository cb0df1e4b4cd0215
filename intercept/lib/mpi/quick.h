#pragma once
#include "mpi/route.h"

/* These are to a route what gp_enter, gp_start, gp_stop and gp_leave are to the slow path. */
void gp_quick_enter(struct gp_quick *q, uintptr_t stack);
#define GP_QUICK_ENTER(q) gp_quick_enter(q, (uintptr_t)__builtin_frame_address(0))
void gp_quick_start(struct gp_quick *q);
void gp_quick_stop(struct gp_quick *q, int result);
void gp_quick_leave(const struct gp_quick *q);

static inline void gp_quick_tag(const struct gp_quick *q, int tag)
{
    q->route->thread->call_tag = tag;
}

/* A send or a collective whose bytes are count elements, on each side that has any. */
bool gp_quick_moved(const struct gp_quick *q, int64_t count, gp_handle type, int tag);
bool gp_quick_received(const struct gp_quick *q, gp_word status);
/* A call that has moved nothing itself. */
void gp_quick_count(const struct gp_quick *q);
