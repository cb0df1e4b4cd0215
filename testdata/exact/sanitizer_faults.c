/* Compiled into the library by the tests of the sanitizers. It commits the fault that
 * PLANTED_FAULT names, through the library's own primitives. */
#include <pthread.h>

#include "core/base.h"

static volatile size_t sink;

static void *planted_race(void *unused)
{
    /* The library orders the threads' starts and ends, so they must meet in between. */
    static int arrived;
    __atomic_fetch_add(&arrived, 1, __ATOMIC_RELAXED);
    while (gp_load_relaxed(arrived) < 2)
        sched_yield();
    sink++;
    return unused;
}

__attribute__((destructor)) static void planted_fault(void)
{
    const char *fault = getenv("PLANTED_FAULT");
    if (!fault)
        return;
    size_t length = strlen(fault);
    if (!strcmp(fault, "address")) {
        volatile char *block = gp_calloc(length, 1);
        if (block)
            block[length] = 1;
        gp_free((void *)block);
    } else if (!strcmp(fault, "undefined")) {
        sink = gp_hash_slot(1, (unsigned)(length - strlen("undefined") + sink)); /* a shift by 64 */
    } else {
        pthread_t threads[2];
        for (size_t i = 0; i < GP_LENGTH(threads); i++)
            pthread_create(&threads[i], NULL, planted_race, NULL);
        for (size_t i = 0; i < GP_LENGTH(threads); i++)
            pthread_join(threads[i], NULL);
    }
}
