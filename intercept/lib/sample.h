#pragma once
#include <signal.h>

#include "base.h"

/* Hardly any program uses it, and by default it is ignored: should our handler
 * ever be gone, a timer cannot kill the program. */
#define GP_SIGNAL SIGURG

/* What the program believes the signal's action to be: SIG_DFL or SIG_IGN, which do the same. */
GP_EXTERN sighandler_t gp_pretended;

/* For the process. */
void gp_sampling_start(void);
bool gp_sampling_owns_signal(void);
/* Stops all timers, because the program wants the signal. */
void gp_sampling_yield(void);
/* In a forked child, which has no timers. */
void gp_sampling_forget(void);
uint64_t gp_samples_taken(void);
bool gp_samples_unread(void);

/* For the calling thread. */
void gp_sampler_start(void);
void gp_sampler_stop(void);
uint64_t gp_clock_nanos(clockid_t clock);

enum { GP_RECENT_SAMPLES = 8 };

/* A thread's part in pairs of snapshots. Times are on the monotonic clock. */
struct gp_pairing {
    bool begun;
    int event; /* a descriptor, or 0 */
    uint64_t event_id;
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
    bool taken, ticking, first;
    uintptr_t deep_sp;
    int deep_wakes;
    int timer;
    uintptr_t stack_low, stack_high;
    uint64_t last_nanos, period_start; /* in the thread's CPU time */
    struct gp_pairing pairing;
};

/* Sets the thread's timer for a moment of its CPU time, or stops it if that is 0. */
void gp_set_timer(const struct gp_sampler *s, uint64_t nanos);

/* capture.c: appends a sample to the ring. Safe in a signal handler. Says whether
 * the sample was kept, and found the thread outside MPI on its own stack. */
bool gp_capture(struct gp_sampler *s, const void *context, uint64_t cpu_nanos);
void gp_copy_words(char *to, const char *from, size_t size);
