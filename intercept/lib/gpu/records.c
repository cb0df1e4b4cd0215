/* Adds CUPTI's records to the tables. They hold sizes and times: no memory of a GPU is ever read.
 * Allocates nothing, and runs under the caller's lock. */
#include "gpu/gpu.h"

enum { SLOT_BITS = 12 };
_Static_assert(2 * GP_MAX_KERNELS <= 1 << SLOT_BITS, "the index must keep empty slots");

static uint64_t hash_of(const char *name, size_t length)
{
    uint64_t hash = length, word = 0;
    for (; length >= sizeof word; name += sizeof word, length -= sizeof word) {
        memcpy(&word, name, sizeof word);
        hash = (hash << 5 | hash >> 59) * 33 + word;
    }
    word = 0;
    memcpy(&word, name, length);
    return gp_hash(hash, word);
}

/* A name's address says nothing, since another module's may take its place. */
static struct gp_kernel *kernel_named(const char *name)
{
    static uint16_t slots[1 << SLOT_BITS];
    static size_t used = 1; /* the first name is empty */
    struct gp_kernel *kernels = gp_shared->gpu.kernels;
    uint32_t count = gp_shared->gpu.summary.kernels ?: 1;
    size_t length = strnlen(name, GP_LONGEST_KERNEL),
           slot = gp_hash_slot(hash_of(name, length), SLOT_BITS);
    for (; slots[slot]; slot = (slot + 1) % GP_LENGTH(slots)) {
        const char *known = gp_shared->gpu.kernel_names + kernels[slots[slot]].name;
        if (strncmp(known, name, length) == 0 && !known[length])
            return &kernels[slots[slot]];
    }
    if (length && count < GP_MAX_KERNELS && used + length < GP_KERNEL_NAMES) {
        memcpy(gp_shared->gpu.kernel_names + used, name, length);
        kernels[count].name = used;
        used += length + 1;
        slots[slot] = (uint16_t)count++;
    }
    gp_store(&gp_shared->gpu.summary.kernels, count);
    return &kernels[slots[slot]];
}

static void add(struct gp_work *w, uint32_t device, uint64_t start, uint64_t end)
{
    /* CUPTI gives 0 for a time that it does not know, and has been seen to give 1 << 63. */
    if (start > INT64_MAX)
        start = 0;
    bool timed = start && end >= start && end <= INT64_MAX;
    if (w && timed) {
        uint64_t nanos = end - start;
        w->nanos += nanos;
        w->max = gp_max(w->max, nanos);
        w->min_inverted = gp_max(w->min_inverted, ~nanos);
    }
    if (w) {
        w->calls++;
        gp_store(&w->timed, w->timed + timed);
    }
    gp_gpu_was_busy(device, start, timed ? end : start);
    gp_shared->gpu.summary.records++;
}

void gp_gpu_add(const void *record)
{
    const struct gp_cupti_kernel *kernel = record;
    const struct gp_cupti_copy *copy = record;
    uint32_t kind = *(const uint32_t *)record;
    if (kind == GP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
        add(&kernel_named(kernel->name ?: "")->work, kernel->device, kernel->start, kernel->end);
    } else if (kind == GP_CUPTI_ACTIVITY_KIND_MEMSET) {
        add(NULL, copy->device, copy->start, copy->end);
    } else if (kind == GP_CUPTI_ACTIVITY_KIND_MEMCPY || kind == GP_CUPTI_ACTIVITY_KIND_MEMCPY2) {
        bool pageable = copy->source == GP_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE ||
                        copy->destination == GP_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
        struct gp_work *w =
            &gp_shared->gpu.summary
                 .copies[2 * (copy->direction < GP_COPY_KINDS ? copy->direction : 0) + pageable];
        w->bytes += copy->bytes;
        add(w, copy->device, copy->start, copy->end);
    }
}
