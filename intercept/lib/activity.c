/* Follows the rank's time: when it was in MPI, and when it wanted a core and had
 * none. The kernel is asked only after stretches of a millisecond or more, which
 * dwarf that cost. Allocates nothing, and never waits for a lock. */
#include "activity.h"

#include <sys/resource.h>

#include "sample.h"

struct gp_activity gp_activity = {
    .long_ticks = UINT64_MAX, .while_ticks = UINT64_MAX, .bin_end = UINT64_MAX};

enum { FIRST_BIN_TICKS = 1 << 18 };

void gp_activity_start(void)
{
    struct gp_header *h = &gp_shared->header;
    uint64_t now = gp_ticks(), nanos = gp_monotonic();
    gp_activity.ticks_per_nano =
        gp_use_tsc ? (double)(now - h->anchor_ticks) / (double)(nanos - h->anchor_nanos + 1) : 1;
    gp_take_reading(now);
    h->init_end = gp_self.last_end = gp_ticks();
    gp_shared->timeline.width = FIRST_BIN_TICKS;
    gp_activity.long_ticks = (uint64_t)(1e6 * gp_activity.ticks_per_nano);
    gp_activity.while_ticks = gp_activity.long_ticks / 20;
    gp_activity.bin_end = h->init_end + FIRST_BIN_TICKS;
}

GP_SLOW void gp_take_reading(uint64_t now)
{
    GP_KEEP_ERRNO;
    struct gp_reading *r = &gp_self.reading;
    struct rusage usage = {0};
    uint64_t cpu =
        (uint64_t)((double)gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID) * gp_activity.ticks_per_nano);
    getrusage(RUSAGE_THREAD, &usage);
    if (r->at)
        r->off_cpu += gp_excess(gp_excess(now, r->at), cpu - r->cpu);
    r->at = now;
    r->cpu = cpu;
    r->sleeps = (uint64_t)usage.ru_nvcsw;
    r->preemptions = (uint64_t)usage.ru_nivcsw;
}

/* A thread that has not slept was off the CPU against its will. Since the last
 * reading there has been no other stretch that was long enough for that. */
GP_SLOW void gp_after_long_gap(uint64_t now)
{
    struct gp_reading was = gp_self.reading;
    gp_take_reading(now);
    const struct gp_reading *is = &gp_self.reading;
    if (is->sleeps == was.sleeps && is->preemptions != was.preemptions)
        gp_add(&gp_activity.contended,
               gp_least(is->off_cpu - was.off_cpu, gp_excess(now, gp_self.last_end)));
}

static void widen(struct gp_timeline *t)
{
    gp_add(&t->version, 1);
    for (int i = 0; i < GP_MAX_BINS / 2; i++)
        t->busy[i] = t->busy[2 * i + 1];
    t->count = GP_MAX_BINS / 2;
    t->width *= 2;
    gp_add(&t->version, 1);
}

/* No earlier call of this thread reached these bins' ends. Another thread's may
 * have, and the bounds keep its time within the bins. */
GP_SLOW void gp_timeline_advance(uint64_t start, uint64_t end)
{
    static gp_mutex lock;
    if (gp_load(&gp_shared->header.state) != GP_STATE_RUNNING ||
        __atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
        return;
    struct gp_timeline *t = &gp_shared->timeline;
    uint64_t busy = gp_busy(end);
    while (gp_activity.bin_end <= end && t->count < GP_MAX_BINS && t->width) {
        uint64_t before = t->count ? t->busy[t->count - 1] : 0;
        uint64_t later = gp_least(end - start, end - gp_activity.bin_end);
        t->busy[t->count] = before + gp_least(gp_excess(busy, later + before), t->width);
        gp_store(&t->count, t->count + 1);
        if (t->count == GP_MAX_BINS)
            widen(t);
        gp_store(&gp_activity.bin_end, gp_activity.bin_end + t->width);
    }
    gp_unlock(&lock);
}
