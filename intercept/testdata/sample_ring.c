#include <ucontext.h>

#include "sample/capture.h"
#include "unit.h"

enum {
    STACK = 8000,
    RED_ZONE = 128,
    SIZE = sizeof(struct gp_sample) + STACK,
    FIT = GP_RING_SIZE / SIZE
};

/* The real one goes by the kernel's ticks. */
uint8_t gp_mode_of(struct gp_sampler *s, const void *context)
{
    (void)s, (void)context;
    return GP_MODE_USER;
}

int main(void)
{
    static char buffer[GP_RING_SIZE];
    static uint64_t stack[STACK / sizeof(uint64_t)];
    for (size_t i = 0; i < GP_LENGTH(stack); i++)
        stack[i] = i;
    gp_self.stack_low = (uintptr_t)stack;
    gp_self.stack_high = gp_self.stack_low + STACK;
    ucontext_t context = {0};
#ifdef __x86_64__
    context.uc_mcontext.gregs[REG_RSP] = (greg_t)gp_self.stack_low + RED_ZONE;
#else
    context.uc_mcontext.sp = gp_self.stack_low + RED_ZONE;
#endif
    struct gp_ring *ring = &gp_shared->rings[0];
    struct gp_sampler sampler = {.ring = ring, .buffer = buffer};

    /* A full ring drops samples and counts them. It has woken the collector once on the way. */
    for (int i = 0; i < FIT + 3; i++)
        assert(gp_capture(&sampler, &context, 1) == (i < FIT));
    assert(ring->head == FIT * SIZE && ring->dropped == 3 && wakes == 1);

    /* Once the collector has read one, the next wraps around, and ends short of the second. */
    ring->tail = SIZE;
    assert(gp_capture(&sampler, &context, 42) && ring->head == (FIT + 1) * SIZE);
    char record[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        record[i] = buffer[(FIT * SIZE + i) % GP_RING_SIZE];
    struct gp_sample sample;
    memcpy(&sample, record, sizeof sample);
    assert(sample.size == SIZE && sample.cpu_nanos == 42 && sample.starts[0] == gp_self.stack_low);
    assert(memcmp(record + sizeof sample, stack, STACK) == 0);
    memcpy(&sample, buffer + SIZE, sizeof sample);
    assert(sample.size == SIZE && sample.cpu_nanos == 1);
}
