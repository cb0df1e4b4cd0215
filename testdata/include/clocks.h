/* A program's own clocks. They are the truth in tests of time, since they hold on a host of any
 * speed and under any load. */
#pragma once
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Returns a negative number if there is no such clock. */
static inline double seconds_on(clockid_t clock)
{
    struct timespec t = {-1, 0};
    clock_gettime(clock, &t);
    return (double)t.tv_sec + 1e-9 * (double)t.tv_nsec;
}
#define wall_seconds() seconds_on(CLOCK_MONOTONIC)
#define thread_seconds() seconds_on(CLOCK_THREAD_CPUTIME_ID)

static inline FILE *open_for_rank(const char *stem, int rank, const char *mode)
{
    char path[32];
    snprintf(path, sizeof path, "%s.%d", stem, rank);
    return fopen(path, mode);
}

/* Adds a line to "measured.RANK", which tests read with Sandbox.Measured. */
static inline void measured(int rank, const char *name, double value)
{
    FILE *f = open_for_rank("measured", rank, "a");
    if (!f || fprintf(f, "%s %f\n", name, value) < 0 || fclose(f) != 0)
        abort();
}

/* Writes this process's ID to "ready.RANK". */
static inline void announce(int rank)
{
    FILE *f = open_for_rank("ready", rank, "w");
    if (!f || fprintf(f, "%d\n", getpid()) < 0 || fclose(f) != 0)
        abort();
}

/* Waits until a rank on this host has announced itself and then used a millisecond of CPU time. If
 * it had only a step to go to a call that waits, it is now spinning in there, however seldom it
 * gets a core. A call that sleeps instead is given a second. */
static inline void await_spinning(int rank)
{
    char pid[32] = "";
    for (; !pid[0]; usleep(200)) {
        FILE *f = open_for_rank("ready", rank, "r");
        if (f && !fgets(pid, sizeof pid, f))
            pid[0] = 0;
        if (f)
            fclose(f);
    }
    clockid_t clock;
    if (clock_getcpuclockid((pid_t)strtol(pid, NULL, 10), &clock) != 0)
        return;
    double enough = seconds_on(clock) + 0.001, deadline = wall_seconds() + 1;
    while (seconds_on(clock) < enough && wall_seconds() < deadline)
        usleep(200);
}
