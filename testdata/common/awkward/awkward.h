/* Scenes that are legal, and hard on a profiler. Each prints only what must be the same with one
 * and without, and spends SPIN_NANOS of CPU time in spin. */
#pragma once
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#include "../../include/scenes.h"

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            (void)fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition);                  \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

/* Computes for a few milliseconds, with integers, no calls and no stack to speak of. */
void spin(void);
/* Calls a function until this thread has used the scene's CPU time. */
void repeat(void (*step)(void));
/* For a step that may take as long as spin, which must still get its time. It checks errno too. */
void alternate_with_spin(void (*step)(void));
/* The start of a thread that repeats spin. */
void *spin_in_thread(void *unused);

/* Memory that holds a pattern. It says how many bytes at its start still do. */
char *guarded(size_t size);
size_t untouched(const char *memory, size_t size);

void handle(int number, void (*handler)(int), int flags);
