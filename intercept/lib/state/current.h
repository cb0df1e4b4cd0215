/* What the calling thread is doing. All of this is safe in a signal handler. */
#pragma once
#include "core/self.h"

/* A stream of stdio's that has lately reached a file. Its lock says whether the thread is in it. */
struct gp_stream {
    uintptr_t lock;
    uint16_t file; /* as in a sample */
};

struct gp_current {
    struct gp_states *states; /* NULL unless the thread's time is recorded */
    /* The frame of the wrapper that has set the state, or 0, and the return address in that. */
    uintptr_t frame, canary;
    uint8_t state;
    bool acquiring;              /* it is asking an OpenMP runtime for a lock */
    bool file_had_buffer;        /* its transfer was as large as a full buffer of a stream */
    uint16_t file;               /* as in a sample */
    uint16_t works_for;          /* the same */
    uint16_t parallel;           /* the same */
    struct gp_stream streams[4]; /* the latest first */
    uint32_t unsampled[GP_THREAD_STATES]; /* ticks for which no sample stands yet */
};

GP_EXTERN GP_THREAD_LOCAL struct gp_current gp_current;
/* Whether some OpenMP runtime tells us of its regions. */
GP_EXTERN bool gp_follows_openmp;

/* Changes the state of a recorded thread, and returns for how long it has had the old one. */
static inline uint64_t gp_change_state(uint8_t state, uint64_t now)
{
    struct gp_states *s = gp_current.states;
    uint8_t old = gp_current.state;
    uint64_t ticks = gp_sub_or_zero(now, s->since);
    /* A reader may miss these ticks for a moment, but never counts them twice. */
    gp_store(&s->since, now);
    gp_store(&s->now, state);
    gp_store(&s->ticks[old], s->ticks[old] + ticks);
    gp_current.state = state;
    return ticks;
}

/* Whether other ranks can be waiting for this thread. */
static inline bool gp_calls_mpi(void)
{
    return gp_self.ticks || gp_self.id == 0;
}

/* Ends the state of a wrapper that will not return. The thread has run for so long since. */
void gp_leave_wait(uint64_t ran_nanos);
/* Does that if the stack shows that an exception or a cancellation has left the wrapper. */
void gp_notice_escape(uintptr_t sp, uint64_t ran_nanos);
