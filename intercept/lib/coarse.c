/* Tells whether the kernel's coarse clock has stepped. Even the vDSO's call for that can cost as
 * much as a timestamp, so where possible the two words that it reads are read directly. Their
 * place is no part of the kernel's ABI: they are found by their value, and checked again and again.
 * Takes no lock of ours, and allocates once, in stdio. */
#include "coarse.h"

#include <stdio.h>

#include "image.h"
#include "system.h"

const uint64_t *gp_coarse_words;
/* The kernel's own, without libc's wrapper. */
static int (*read_clock)(clockid_t, struct timespec *);

static bool find_clock(const struct gp_image *image, void *unused)
{
    (void)unused;
    const Elf64_Sym *symbol = gp_image_defines(image, "__vdso_clock_gettime");
    if (symbol || (symbol = gp_image_defines(image, "__kernel_clock_gettime")))
        read_clock = (__typeof__(read_clock))(image->info->dlpi_addr + symbol->st_value);
    return symbol != NULL;
}

GP_SLOW uint64_t gp_coarse_by_call(void)
{
    struct timespec t;
    gp_in_clock = true;
    read_clock(CLOCK_MONOTONIC_COARSE, &t);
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
    bool readable = start && gp_readable(start, 1); /* some of these pages fault */
    return readable ? (const uint64_t *)start : NULL;
}

static const uint64_t *find_words(void)
{
    enum { WORDS = 4096 / sizeof(uint64_t), TRIES = 2 }; /* the clock may step meanwhile */
    const uint64_t *data = kernel_data();
    for (int try = 0; data && try < TRIES; try++) {
        struct timespec t;
        read_clock(CLOCK_MONOTONIC_COARSE, &t);
        for (size_t i = 0; i + 1 < WORDS; i++)
            if (gp_field(data[i]) == (uint64_t)t.tv_sec &&
                gp_field(data[i + 1]) == (uint64_t)t.tv_nsec)
                return &data[i];
    }
    return NULL;
}

long gp_coarse_start(void)
{
    struct timespec step;
    if (clock_getres(CLOCK_MONOTONIC_COARSE, &step) != 0 || step.tv_sec)
        return 0;
    gp_each_image(find_clock, NULL);
    if (!read_clock)
        return 0;
    gp_coarse_words = find_words();
    return step.tv_nsec;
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
