/* Gives each sampled thread a stack for our signal, so that a sample writes to no stack of the
 * program. The kernel knows one such stack for each thread. So the one that the program names is
 * only noted here, and handlers.c moves the program's handlers to it.
 * Takes no lock, and makes system calls only. */
#include "core/signal_stack.h"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "core/self.h"
#include "core/system.h"

bool gp_use_signal_stacks;

char *gp_signal_stack_map(void)
{
    GP_KEEP_ERRNO;
    char *stack = mmap(NULL, GP_SIGNAL_STACK_SIZE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stack == MAP_FAILED)
        return NULL;
    mprotect(stack, GP_SIGNAL_STACK_GUARD, PROT_NONE);
    return stack;
}

void gp_signal_stack_unmap(char *stack)
{
    GP_KEEP_ERRNO;
    if (stack)
        munmap(stack, GP_SIGNAL_STACK_SIZE);
}

/* The kernel refuses to replace a stack that the thread is on, so the stack pointer is 0 for the
 * length of the call. Signals must be blocked. Returns 0 or minus an error. */
static long replace_stack(const stack_t *stack, stack_t *old)
{
#ifdef __x86_64__
    long result = SYS_sigaltstack;
    __asm__ volatile("mov %%rsp, %%rdx; xor %%esp, %%esp; syscall; mov %%rdx, %%rsp"
                     : "+a"(result)
                     : "D"(stack), "S"(old)
                     : "rcx", "rdx", "r11", "cc", "memory");
#else
    register long result __asm__("x0") = (long)stack;
    __asm__ volatile("mov x1, %1; mov x8, %2; mov x9, sp; mov x10, #0; mov sp, x10; svc #0;"
                     "mov sp, x9"
                     : "+&r"(result)
                     : "r"(old), "i"(SYS_sigaltstack)
                     : "x1", "x8", "x9", "x10", "memory");
#endif
    return result;
}

/* Installs our stack, and notes the one that it replaces as the program's. */
static bool take_over(void)
{
    return replace_stack(&gp_self.signal_stack, &gp_self.programs_stack) == 0;
}

bool gp_signal_stack_install(char *stack)
{
    uint64_t mask = gp_block_signals();
    gp_self.signal_stack = (stack_t){.ss_sp = stack + GP_SIGNAL_STACK_GUARD,
                                     .ss_size = GP_SIGNAL_STACK_SIZE - GP_SIGNAL_STACK_GUARD};
    bool installed = take_over();
    if (!installed) {
        gp_self.signal_stack = (stack_t){0};
        gp_signal_stack_unmap(stack);
    }
    gp_restore_signals(mask);
    return installed;
}

void gp_signal_stack_remove(void)
{
    char *ours = gp_self.signal_stack.ss_sp;
    if (!ours || gp_stack_holds(&gp_self.signal_stack, (uintptr_t)__builtin_frame_address(0)))
        return;
    uint64_t mask = gp_block_signals();
    stack_t current = {0};
    syscall(SYS_sigaltstack, NULL, &current);
    if (current.ss_sp != ours || replace_stack(&gp_self.programs_stack, NULL) == 0) {
        gp_self.signal_stack = (stack_t){0};
        gp_signal_stack_unmap(ours - GP_SIGNAL_STACK_GUARD);
    }
    gp_restore_signals(mask);
}

bool gp_signal_stack_was_replaced(void *context)
{
    stack_t *saved = &((ucontext_t *)context)->uc_stack;
    if (likely(saved->ss_sp == gp_self.signal_stack.ss_sp))
        return false;
    gp_self.programs_stack = *saved;
    replace_stack(&gp_self.signal_stack, NULL);
    *saved = gp_self.signal_stack; /* the return from the handler installs this */
    return true;
}

/* Signals are blocked. */
static int change_stack(const stack_t *stack, stack_t *old)
{
    stack_t was = {0};
    syscall(SYS_sigaltstack, NULL, &was);
    if (was.ss_sp != gp_self.signal_stack.ss_sp) /* by a system call of the program's own */
        take_over();
    was = gp_self.programs_stack;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    bool on_it = was.ss_size && !(was.ss_flags & GP_DISARMS) &&
                 (gp_stack_holds(&was, here) || gp_stack_holds(&gp_self.signal_stack, here));
    if (stack && on_it)
        return EPERM;
    if (stack) { /* the kernel has it for a moment, and so judges it */
        long result = replace_stack(stack, NULL);
        if (result != 0)
            return (int)-result;
        take_over();
    }
    if (on_it)
        was.ss_flags |= SS_ONSTACK;
    if (old)
        *old = was;
    return 0;
}

int gp_signal_stack_change(const stack_t *stack, stack_t *old)
{
    uint64_t mask = gp_block_signals();
    int error = change_stack(stack, old);
    gp_restore_signals(mask);
    return error;
}
