#pragma once
#include <signal.h>

#include "core/base.h"

typedef void (*gp_handler)(int, siginfo_t *, void *);

/* A source that takes signals sets this as recording starts. Each thread then gets a stack. */
GP_EXTERN bool gp_use_signal_stacks;

/* Room for the largest signal frame, and for a handler of the program that has to run here too.
 * Its lowest pages are a guard. */
enum { GP_SIGNAL_STACK_SIZE = 320 << 10, GP_SIGNAL_STACK_GUARD = 64 << 10 };

/* Maps a stack and returns its lowest address, or NULL. */
char *gp_signal_stack_map(void);
void gp_signal_stack_unmap(char *stack);

/* Makes a stack the one on which this thread takes signals, or unmaps it and returns false. */
bool gp_signal_stack_install(char *stack);
/* Gives the kernel the program's own again, and unmaps ours. */
void gp_signal_stack_remove(void);
/* In a handler: says whether a system call of the program's own has replaced our stack. It then
 * puts ours back for the next signal. */
bool gp_signal_stack_was_replaced(void *context);
/* What sigaltstack does in a thread that has our stack. Returns 0 or an errno value. */
int gp_signal_stack_change(const stack_t *stack, stack_t *old);

/* SS_AUTODISARM, which libc's headers lack. */
#define GP_DISARMS (1U << 31)

static inline bool gp_stack_holds(const stack_t *stack, uintptr_t sp)
{
    return sp > (uintptr_t)stack->ss_sp && sp - (uintptr_t)stack->ss_sp <= stack->ss_size;
}
