/* Gives the tracer trouble on the simulated GPU. Its argument names the scene. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

#include "../include/scenes.h"
#include "simulation.h"

static const uint64_t MICROSECOND = 1000, HOUR = 3600000000000;

/* Reports a kernel that CUPTI can deliver at once. */
static void report(const char *name, uint64_t start, uint64_t end)
{
    kernel_record r = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, .name = name, .start = start, .end = end};
    simulation_hooks.record(&r, sizeof r, 0);
}

/* Runs a kernel for exactly 100 us. */
static void run(const char *name)
{
    uint64_t start = simulation_now(), end = start + 100 * MICROSECOND;
    while (simulation_now() < end)
        ;
    report(name, start, end);
}

/* Queues kernels behind one that hangs, until the tracer gives way, and then one more. Prints how
 * many it has seen for certain. When all have ended and the tracer is back, 7 others run. */
SCENE(flood)
{
    long seen = 0;
    for (; simulation_hooks.is_tracing(); seen++) {
        uint64_t now = simulation_now();
        kernel_record r = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                           .name = "queued",
                           .start = now,
                           .end = now + 1};
        simulation_hooks.record(&r, sizeof r, now + HOUR);
        while (simulation_now() < now + 2 * MICROSECOND) /* no real launch is quicker */
            ;
    }
    printf("%ld\n", seen - 1);
    run("unseen");
    simulation_hooks.complete_all();
    while (!simulation_hooks.is_tracing())
        sched_yield();
    for (int i = 0; i < 7; i++)
        run("afterwards");
}

/* One kernel before each way to end a context. */
SCENE(contexts)
{
    run("destroyed");
    cuCtxDestroy(NULL);
    run("released");
    cuDevicePrimaryCtxRelease(0);
    run("reset");
    cuDevicePrimaryCtxReset(0);
    run("device_reset");
    cudaDeviceReset();
}

/* Two kernels with true times, and between them three with an invalid start, end, or both. */
SCENE(timestamps)
{
    const uint64_t invalid = 1ULL << 63;
    run("step");
    report("step", invalid, simulation_now());
    report("step", simulation_now(), invalid);
    report("step", invalid, invalid);
    run("step");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    cudaSetDevice(0);
    play(argv[1]);
    return MPI_Finalize();
}
