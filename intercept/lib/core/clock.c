/* Chooses the clock as recording starts. Takes the loader's lock. */
#include "core/clock.h"

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/image.h"

static int by_system_call(clockid_t clock, struct timespec *t)
{
    return (int)syscall(SYS_clock_gettime, clock, t);
}

int (*gp_read_clock)(clockid_t, struct timespec *) = by_system_call;
bool gp_use_tsc;

static bool find_in_vdso(const struct gp_image *image, void *unused)
{
    (void)unused;
    const Elf64_Sym *symbol = gp_image_defines(image, "__vdso_clock_gettime");
    if (!symbol)
        symbol = gp_image_defines(image, "__kernel_clock_gettime");
    if (symbol)
        gp_read_clock = (__typeof__(gp_read_clock))(image->info->dlpi_addr + symbol->st_value);
    return symbol != NULL;
}

GP_SLOW uint64_t gp_ticks_without_tsc(void)
{
    return gp_monotonic();
}

bool gp_clock_is_quick(void)
{
    return gp_read_clock != by_system_call;
}

/* The kernel uses the cycle counter only if it is steady and agrees between cores. */
static bool kernel_trusts_tsc(void)
{
    char name[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool trusted = read(fd, name, sizeof name - 1) > 0 && !strcmp(name, "tsc\n");
    close(fd);
    return trusted;
}

/* Reads both clocks at one instant: the closest of a few tries, in case of preemption. */
static void set_anchor(struct gp_header *h)
{
    uint64_t closest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = gp_ticks(), nanos = gp_monotonic(), gap = gp_ticks() - before;
        if (gap < closest) {
            closest = gap;
            h->anchor_ticks = before + gap / 2;
            h->anchor_nanos = nanos;
        }
    }
}

void gp_clock_start(struct gp_header *h)
{
    gp_each_image(find_in_vdso, NULL);
    gp_use_tsc = kernel_trusts_tsc();
    h->clock = gp_use_tsc ? GP_CLOCK_TSC : GP_CLOCK_MONOTONIC;
    set_anchor(h);
}

uint64_t gp_ticks_for(uint64_t nanos)
{
    const struct gp_header *h = &gp_shared->header;
    unsigned __int128 scaled = (unsigned __int128)nanos * (gp_ticks() - h->anchor_ticks);
    return gp_use_tsc ? (uint64_t)(scaled / (gp_monotonic() - h->anchor_nanos + 1)) : nanos;
}
