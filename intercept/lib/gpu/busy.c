/* Finds the time in which a device did anything for the process. Streams overlap and their records
 * come in any order, so each is compared with the device's recent busy spans, and only what it adds
 * goes into the bins. Allocates once for each device, and runs under the caller's lock. */
#include "gpu/gpu.h"

enum { MAX_SPANS = 8192, FIRST_BIN_NANOS = 1 << 17, CLOCK_SLACK = 1000000000 };

struct span_of_work {
    uint64_t start, end;
};

/* The spans are apart and in order. Those before the horizon are forgotten. */
struct history {
    uint64_t horizon;
    size_t count;
    struct span_of_work spans[MAX_SPANS];
};

static void widen(struct gp_device *d)
{
    gp_add(&d->version, 1);
    for (int i = 0; i < GP_MAX_BINS; i++)
        d->busy[i] = i < GP_MAX_BINS / 2 ? d->busy[2 * i] + d->busy[2 * i + 1] : 0;
    d->width *= 2;
    gp_add(&d->version, 1);
}

/* A guess is for time that may be counted already. It adds only each bin's idle share. */
static void add_to_bins(struct gp_device *d, uint64_t start, uint64_t end, bool guess)
{
    while (start < end && (end - 1 - d->origin) / d->width >= GP_MAX_BINS)
        widen(d);
    while (start < end) {
        uint64_t bin = (start - d->origin) / d->width;
        uint64_t nanos = gp_min(end, d->origin + (bin + 1) * d->width) - start;
        start += nanos;
        if (guess && nanos == d->width) {
            nanos = gp_sub_or_zero(d->width, d->busy[bin]);
        } else if (guess) {
            /* The width is a power of two. */
            unsigned __int128 idle = gp_sub_or_zero(d->width, d->busy[bin]);
            nanos = (uint64_t)(nanos * idle >> __builtin_ctzll(d->width));
            d->guessed += nanos;
        }
        d->busy[bin] += nanos;
    }
}

static void forget_half(struct history *h)
{
    h->count = MAX_SPANS / 2;
    h->horizon = h->spans[h->count - 1].end;
    memcpy(h->spans, h->spans + h->count, h->count * sizeof *h->spans);
}

static void merge(struct gp_device *d, struct history *h, uint64_t start, uint64_t end)
{
    size_t after = h->count;
    while (after && h->spans[after - 1].start > end)
        after--;
    size_t first = after;
    while (first && h->spans[first - 1].end >= start)
        first--;
    uint64_t from = start;
    for (size_t i = first; i < after; from = h->spans[i++].end)
        add_to_bins(d, from, h->spans[i].start, false);
    add_to_bins(d, from, end, false);

    struct span_of_work joined = {first < after ? gp_min(start, h->spans[first].start) : start,
                                  gp_max(from, end)};
    memmove(h->spans + first + 1, h->spans + after, (h->count - after) * sizeof joined);
    h->spans[first] = joined;
    h->count = h->count + 1 - (after - first);
}

void gp_gpu_was_busy(uint32_t device, uint64_t start, uint64_t end)
{
    static struct history *histories[GP_MAX_DEVICES];
    struct gp_gpu *g = &gp_shared->gpu.summary;
    if (device >= GP_MAX_DEVICES)
        return;
    histories[device] = histories[device] ?: gp_calloc(1, sizeof(struct history));
    if (!histories[device])
        return;
    struct gp_device *d = &gp_shared->gpu.devices[device];
    struct history *h = histories[device];
    /* The bins are of the rank's wall time, which starts anew at the end of init. */
    uint64_t origin = gp_load(&g->opened) ?: gp_shared->header.anchor_nanos;
    if (d->origin != origin) {
        gp_add(&d->version, 1);
        memset(d->busy, 0, sizeof d->busy);
        h->horizon = h->count = d->guessed = 0;
        d->width = FIRST_BIN_NANOS;
        gp_store(&d->origin, origin);
        gp_add(&d->version, 1);
        gp_store(&g->devices, device < g->devices ? g->devices : device + 1);
    }
    /* CUPTI may keep its own clock for a context that was there before us. */
    if (start &&
        (start < gp_shared->header.anchor_nanos ||
         (end > d->origin + GP_MAX_BINS * d->width && end > gp_monotonic() + CLOCK_SLACK))) {
        d->misplaced++;
        return;
    }
    start = gp_max(start, origin);
    end = gp_min(end, gp_load(&g->closed) ?: UINT64_MAX);
    if (h->count == MAX_SPANS)
        forget_half(h);
    if (start < h->horizon) {
        add_to_bins(d, start, gp_min(end, h->horizon), true);
        start = h->horizon;
    }
    if (start < end)
        merge(d, h, start, end);
}
