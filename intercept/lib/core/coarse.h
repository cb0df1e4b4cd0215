#pragma once
#include "core/base.h"

/* Finds the kernel's coarse clock. Returns its step in nanoseconds, or 0 if it cannot be used. */
uint64_t gp_coarse_start(void);

/* The kernel's own seconds and nanoseconds, if they have been found. */
GP_EXTERN const uint64_t *gp_coarse_words;
uint64_t gp_coarse_by_call(void);

static inline uint64_t gp_coarse_of(const uint64_t *words)
{
    return gp_load_relaxed(words[0]) << 30 ^ gp_load_relaxed(words[1]);
}

/* A value that changes whenever the clock steps. */
static inline uint64_t gp_coarse_now(void)
{
    return likely(gp_coarse_words) ? gp_coarse_of(gp_coarse_words) : gp_coarse_by_call();
}

/* The same. It gives the words up if they are ever wrong. */
uint64_t gp_coarse_checked(void);
