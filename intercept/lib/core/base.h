/* Types and primitives that the whole library shares.
 *
 * Rules for all code in the library, which runs inside other people's programs:
 * it depends on libc alone, sends no MPI message, leaves errno as it found it,
 * never writes to stdout, and treats every failure of its own as lost detail.
 * It uses no floating point, which would set the program's flags or spring its traps. */
#pragma once
#include <errno.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "gen/layout.gen.h"
#include "gen/variables.gen.h"

/* Declares a variable of another file, so that it is reached without the GOT. */
#define GP_EXTERN extern __attribute__((visibility("hidden")))

/* Initial-exec is safe because the library is preloaded, never dlopened. */
#define GP_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) __thread

#define likely(x) __builtin_expect(!!(x), 1)
#define unlikely(x) __builtin_expect(!!(x), 0)
/* Keeps a rare path out of the wrappers. */
#define GP_SLOW __attribute__((noinline))
/* For a function that several wrappers use, each with constants that remove most of it. */
#define GP_INLINE inline __attribute__((always_inline))
/* For a wrapper of anything but MPI. A sample in it belongs to no MPI call. */
#define GP_NOT_MPI __attribute__((section("gp_not_mpi"), noinline))
#define GP_EXPORT __attribute__((visibility("default")))
#define gp_load(p) __atomic_load_n(p, __ATOMIC_ACQUIRE)
#define gp_store(p, v) __atomic_store_n(p, v, __ATOMIC_RELEASE)
/* Reads a field by itself. Merged with its neighbours into one load, it would stall on their fresh
 * stores. */
#define gp_load_relaxed(place) __atomic_load_n(&(place), __ATOMIC_RELAXED)
#define gp_add(p, v) __atomic_fetch_add(p, v, __ATOMIC_ACQ_REL)
#define gp_compare_swap(p, expected, v)                                                            \
    __atomic_compare_exchange_n(p, expected, v, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#define GP_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static inline void gp_restore_errno(const int *saved)
{
    errno = *saved;
}

/* Restores errno when the enclosing block ends. */
#define GP_KEEP_ERRNO __attribute__((cleanup(gp_restore_errno), unused)) const int gp_errno = errno

/* An argument as it travels in a register. An int's upper half is garbage. */
typedef uintptr_t gp_word;
/* An MPI handle, with any garbage removed. */
typedef uintptr_t gp_handle;
/* Any MPI function. On our platforms, variadic calls pass words as others do. */
typedef int (*gp_fn)(gp_word, ...);

/* The memory shared with the collector; valid while recording. */
GP_EXTERN struct gp_segment *gp_shared;
GP_EXTERN bool gp_use_tsc;

/* Tells the sampler that this thread's time in a clock's code is our doing. */
GP_EXTERN GP_THREAD_LOCAL volatile bool gp_in_clock;

/* The kernel's own clock_gettime. A tool such as libfaketime may have replaced libc's. */
GP_EXTERN int (*gp_read_clock)(clockid_t, struct timespec *);

static inline uint64_t gp_monotonic(void)
{
    struct timespec t;
    gp_in_clock = true;
    gp_read_clock(CLOCK_MONOTONIC, &t);
    gp_in_clock = false;
    return (uint64_t)t.tv_sec * 1000000000U + (uint64_t)t.tv_nsec;
}

/* gp_monotonic, kept out of the wrappers where it is the rare case. */
uint64_t gp_ticks_without_tsc(void);

static inline uint64_t gp_ticks(void)
{
#ifdef __x86_64__
    return likely(gp_use_tsc) ? __builtin_ia32_rdtsc() : gp_ticks_without_tsc();
#else
    return gp_monotonic();
#endif
}

/* The counters of two cores may differ by a few ticks. */
static inline uint64_t gp_sub_or_zero(uint64_t a, uint64_t b)
{
    return likely(a > b) ? a - b : 0;
}

static inline uint64_t gp_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t gp_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline void gp_raise_to(uint64_t *most, uint64_t value)
{
    for (uint64_t old = gp_load(most); old < value && !gp_compare_swap(most, &old, value);)
        ;
}

/* A lock for short sections. It yields, because ranks may outnumber cores. */
typedef int gp_mutex;

static inline void gp_lock(gp_mutex *m)
{
    while (unlikely(__atomic_exchange_n(m, 1, __ATOMIC_ACQUIRE)))
        sched_yield();
}

static inline void gp_unlock(gp_mutex *m)
{
    gp_store(m, 0);
}

static inline uint64_t gp_hash(uint64_t h, uint64_t value)
{
    h = (h ^ (h >> 31)) * 0x9e3779b97f4a7c15U + value + 1;
    h = (h ^ (h >> 29)) * 0xbf58476d1ce4e5b9U;
    return h ^ (h >> 32);
}

/* Spreads a value over 2^bits slots. */
static inline size_t gp_hash_slot(uint64_t value, unsigned bits)
{
    return (value * 0x9e3779b97f4a7c15U) >> (64 - bits);
}

static inline void *gp_calloc(size_t count, size_t size)
{
    GP_KEEP_ERRNO;
    return calloc(count ? count : 1, size);
}

static inline void gp_free(void *p)
{
    GP_KEEP_ERRNO;
    free(p);
}

/* Copies as much of a string as fits, with its terminator. */
static inline void gp_copy_text(char *to, size_t size, const char *from)
{
    size_t n = strnlen(from, size - 1);
    memcpy(to, from, n);
    to[n] = 0;
}

/* Copies whole words of a stack. Not memcpy: AddressSanitizer's would object to the gaps between
 * variables. */
static inline void gp_copy_words(char *to, const char *from, size_t size)
{
#ifdef __x86_64__
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#else
    for (size_t i = 0; i < size; i += sizeof(uint64_t))
        *(uint64_t *)(to + i) = *(const volatile uint64_t *)(from + i);
#endif
}

static inline bool gp_has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline void gp_count_loss(int kind)
{
    gp_add(&gp_shared->header.lost[kind], 1);
}
