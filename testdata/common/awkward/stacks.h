#pragma once
#include <pthread.h>

#include "awkward.h"

/* The size of a stack, and of the guarded memory below it. */
enum { STACK = 64 << 10, BELOW = 64 << 10 };

/* The lowest address of the stack in use. */
extern char *lowest;
/* Spins with only a few bytes of that stack to spare. */
void spin_at_the_edge(void);
void print_guard(const char *memory);

void run_thread(const pthread_attr_t *attributes, void *(*routine)(void *));
void run_coroutine_above_data(void);
