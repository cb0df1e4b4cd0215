/* Tells whether the kernel's coarse clock has stepped. Even the vDSO's call for that can cost as
 * much as a timestamp, so where possible the two words that it reads are read directly. Their
 * place is no part of the kernel's ABI: they are found by their value, and checked again and again.
 * Takes no lock of ours, and allocates once, in stdio. */
#include "core/coarse.h"

#include <stdio.h>

#include "core/clock.h"
#include "core/system.h"

const uint64_t *gp_coarse_words;

GP_SLOW uint64_t gp_coarse_by_call(void)
{
    struct timespec t;
    gp_in_clock = true;
    gp_read_clock(CLOCK_MONOTONIC_COARSE, &t);
    gp_in_clock = false;
    return gp_coarse_of((const uint64_t[]){(uint64_t)t.tv_sec, (uint64_t)t.tv_nsec});
}

/* Returns the first page of the vDSO's data, or NULL. */
static const uint64_t *kernel_data(void)
{
    FILE *maps = fopen("/proc/self/maps", "rec");
    if (!maps)
        return NULL;
    uintptr_t start = 0;
    for (char line[256]; !start && fgets(line, sizeof line, maps);)
        if (strstr(line, " 00:00 0 ") && strstr(line, " [vvar]\n"))
            for (const char *digit = line; *digit != '-'; digit++)
                start = start * 16 + (uintptr_t)(*digit <= '9' ? *digit - '0' : *digit - 'a' + 10);
    fclose(maps);
    bool readable = start && gp_readable_size(start, 1); /* some of these pages fault */
    return readable ? (const uint64_t *)start : NULL;
}

static const uint64_t *find_words(void)
{
    enum { WORDS = 4096 / sizeof(uint64_t), TRIES = 2 }; /* the clock may step meanwhile */
    const uint64_t *data = kernel_data();
    for (int try = 0; data && try < TRIES; try++) {
        struct timespec t;
        gp_read_clock(CLOCK_MONOTONIC_COARSE, &t);
        for (size_t i = 0; i + 1 < WORDS; i++)
            if (gp_load_relaxed(data[i]) == (uint64_t)t.tv_sec &&
                gp_load_relaxed(data[i + 1]) == (uint64_t)t.tv_nsec)
                return &data[i];
    }
    return NULL;
}

uint64_t gp_coarse_start(void)
{
    if (!gp_clock_is_quick())
        return 0;
    gp_coarse_words = find_words();
    return gp_tick_nanos();
}

uint64_t gp_coarse_checked(void)
{
    if (!gp_coarse_words)
        return gp_coarse_by_call();
    uint64_t before = gp_coarse_of(gp_coarse_words), now = gp_coarse_by_call();
    if (unlikely(before != now) && before == gp_coarse_of(gp_coarse_words))
        gp_coarse_words = NULL;
    return now;
}
