#pragma once
#include "base.h"

/* For the process. */
void gp_sampling_start(void);
/* In a forked child, which has no timers. */
void gp_sampling_forget(void);
uint64_t gp_samples_taken(void);
bool gp_samples_unread(void);

/* For the calling thread. */
void gp_sampler_start(bool thread_is_new);
void gp_sampler_stop(void);
/* After it has started another thread, which may change the signal that we can use. */
void gp_sampler_follow_signal(void);

enum { GP_RECENT_SAMPLES = 8 };

/* A thread's part in pairs of snapshots. Times are on the monotonic clock. */
struct gp_pairing {
    bool begun;
    uint64_t claimed, resumed, due, patience;
    int64_t credit; /* towards the next pair */
    int retries;
    uint64_t longer; /* than asked for, after signals that came late */
    uint64_t tick_phase;
    uint64_t samples;
    uintptr_t recent[GP_RECENT_SAMPLES];
};

/* The state of one sampled thread. A later thread reuses it, and its ring. */
struct gp_sampler {
    struct gp_ring *ring;
    char *buffer;
    uintptr_t deep_sp;
    int deep_wakes;
    int timer, signal;
    bool taken, first;
    uint64_t last_nanos, period_start; /* in the thread's CPU time */
    struct gp_pairing pairing;
};

/* Has the thread's timer fire after so much more CPU time. */
void gp_set_timer(const struct gp_sampler *s, uint64_t nanos);

/* capture.c: appends a sample to the ring. Safe in a signal handler. Says whether
 * the sample was kept, and found the thread outside MPI on its own stack. */
bool gp_capture(struct gp_sampler *s, const void *context, uint64_t cpu_nanos);
/* Returns where a copy of the stack begins. */
uintptr_t gp_stack_start(uintptr_t sp);
