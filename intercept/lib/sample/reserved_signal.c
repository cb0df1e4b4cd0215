/* Borrows the signals that glibc keeps for itself, below SIGRTMIN. Through libc a program can
 * neither handle nor block them, so it keeps every signal of its own and is always sampled. glibc's
 * handlers ignore what a timer sends, and ours passes on everything else.
 *
 * glibc installs its handler for the second of them when it starts a thread for the first time, in
 * ways that we cannot all see. Until then we use the first, for which it installs one only to
 * cancel a thread. Takes no lock, and makes system calls only. */
#include "sample/reserved_signal.h"

#include <sys/syscall.h>
#include <unistd.h>

enum { CANCEL_SIGNAL = 32, SETXID_SIGNAL = 33 };

/* The kernel's form of struct sigaction, since libc refuses these signals. */
struct kernel_action {
    gp_handler handler;
    unsigned long flags;
    const void *restorer;
    uint64_t mask;
};

#ifdef __x86_64__
enum { HAS_RESTORER = 0x04000000 };
GP_EXTERN const char gp_return_from_signal[]; /* signal_return.S */
static const void *const restorer = gp_return_from_signal;
#else /* The kernel supplies one. */
enum { HAS_RESTORER = 0 };
static const void *const restorer = NULL;
#endif

static gp_handler of_glibc[2];

/* Returns NULL if the signal has none. */
static gp_handler handler_of(int number)
{
    struct kernel_action action = {0};
    syscall(SYS_rt_sigaction, number, NULL, &action, sizeof action.mask);
    return (uintptr_t)action.handler == (uintptr_t)SIG_IGN ? NULL : action.handler;
}

int gp_claim_signal(gp_handler handler)
{
    static bool settled;
    if (gp_load(&settled))
        return SETXID_SIGNAL;
    int number = handler_of(SETXID_SIGNAL) ? SETXID_SIGNAL : CANCEL_SIGNAL;
    gp_handler old = handler_of(number);
    if (old != handler) {
        struct kernel_action ours = {handler, SA_SIGINFO | SA_RESTART | SA_ONSTACK | HAS_RESTORER,
                                     restorer, UINT64_MAX};
        gp_store(&of_glibc[number - CANCEL_SIGNAL], old);
        if (syscall(SYS_rt_sigaction, number, &ours, NULL, sizeof ours.mask) != 0)
            return 0;
    }
    if (number == SETXID_SIGNAL)
        gp_store(&settled, true);
    return number;
}

void gp_unblock_signal(int number)
{
    uint64_t mask = (uint64_t)1 << (number - 1);
    syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &mask, NULL, sizeof mask);
}

void gp_pass_on_signal(int number, siginfo_t *info, void *context)
{
    gp_handler handler = gp_load(&of_glibc[number - CANCEL_SIGNAL]);
    if (handler)
        handler(number, info, context);
}
