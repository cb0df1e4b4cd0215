/* The least that traces the same activities: it gives CUPTI buffers, and never reads them. */
#include <cupti.h>
#include <stdlib.h>
#include <time.h>

static void lend(uint8_t **buffer, size_t *size, size_t *most)
{
    *size = 1 << 20;
    *most = 0;
    *buffer = malloc(*size);
}

static void take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    (void)context, (void)stream, (void)size, (void)valid;
    free(buffer);
}

static uint64_t now(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

int InitializeInjection(void)
{
    if (cuptiActivityRegisterTimestampCallback(now) || cuptiActivityRegisterCallbacks(lend, take) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) ||
        cuptiActivityEnable(CUPTI_ACTIVITY_KIND_MEMCPY))
        abort();
    return 1;
}
