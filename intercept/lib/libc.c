/* The few libc functions that sampling must see. In a process that is not
 * recorded, each only forwards. The signal functions take no lock once the
 * constructor has run. */
#include "libc.h"

#include <dlfcn.h>
#include <pthread.h>

#include "attach.h"
#include "bind.h"
#include "sample.h"
#include "self.h"
#include "thread.h"

typedef int (*mask_function)(int, const sigset_t *, sigset_t *);

static struct {
    mask_function pthread_sigmask, sigprocmask;
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t);
    int (*dlclose)(void *);
} next;

void gp_libc_resolve(void)
{
    if (likely(gp_load(&next.dlclose)))
        return;
    next.pthread_create = gp_find_next("pthread_create");
    next.sigaction = gp_find_next("sigaction");
    next.pthread_sigmask = gp_find_next("pthread_sigmask");
    next.sigprocmask = gp_find_next("sigprocmask");
    next.signal = gp_find_next("signal");
    gp_store(&next.dlclose, gp_find_next("dlclose"));
}

struct start {
    void *(*routine)(void *);
    void *argument;
    bool helper, blocks_signal;
};

static void *start_thread(void *data)
{
    struct start s = *(struct start *)data;
    gp_free(data);
    gp_self.blocks_signal = s.blocks_signal;
    gp_self.starting = true;
    gp_thread_register(s.helper);
    gp_self.starting = false;
    return s.routine(s.argument);
}

GP_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    gp_libc_resolve();
    struct start *s = gp_attached_early() ? gp_calloc(1, sizeof *s) : NULL;
    if (!s)
        return next.pthread_create(thread, attributes, routine, argument);
    bool in_init =
        gp_self.frame.stack && gp_functions[gp_self.entry_function].class == GP_UNCOUNTED;
    *s = (struct start){routine, argument, in_init || (gp_self.thread && gp_self.thread->helper),
                        gp_self.blocks_signal};
    int error = next.pthread_create(thread, attributes, start_thread, s);
    if (error)
        gp_free(s);
    return error;
}

int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    gp_libc_resolve();
    return next.sigaction(number, action, old);
}

int gp_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    gp_libc_resolve();
    return next.pthread_sigmask(how, set, old);
}

/* Notes a new action for our signal, and returns the old. A handler makes the signal the program's.
 */
static sighandler_t change_action(sighandler_t handler)
{
    sighandler_t old = gp_pretended;
    if (handler == SIG_DFL || handler == SIG_IGN)
        gp_pretended = handler;
    else
        gp_sampling_yield();
    return old;
}

GP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != GP_SIGNAL || !gp_sampling_owns_signal())
        return gp_sigaction(number, action, old);
    sighandler_t before = action ? change_action(action->sa_handler) : gp_pretended;
    bool handled = action && action->sa_handler != gp_pretended;
    int result = handled ? gp_sigaction(number, action, NULL) : 0;
    if (old)
        *old = (struct sigaction){.sa_handler = before};
    return result;
}

GP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    gp_libc_resolve();
    if (number != GP_SIGNAL || !gp_sampling_owns_signal())
        return next.signal(number, handler);
    sighandler_t before = change_action(handler);
    return handler != gp_pretended && next.signal(number, handler) == SIG_ERR ? SIG_ERR : before;
}

/* Our signal is never really blocked. Pending, it would end a sigwait or a ppoll,
 * and all the time until then would go to the code that unblocks it. */
static int change_mask(mask_function real, int how, const sigset_t *set, sigset_t *old)
{
    if (!gp_self.sampler || !gp_sampling_owns_signal())
        return real(how, set, old);
    bool named = set && sigismember(set, GP_SIGNAL), was_blocked = gp_self.blocks_signal;
    /* Blocking it by name, and not among all signals, shows an interest in it. */
    if (named && how != SIG_UNBLOCK && !sigismember(set, SIGWINCH) && !was_blocked) {
        gp_sampling_yield();
        return real(how, set, old);
    }
    sigset_t others;
    if (set) {
        others = *set;
        sigdelset(&others, GP_SIGNAL);
    }
    int result = real(how, set ? &others : NULL, old);
    if (result == 0 && (named || (set && how == SIG_SETMASK)))
        gp_self.blocks_signal = named && how != SIG_UNBLOCK;
    if (result == 0 && old && was_blocked)
        sigaddset(old, GP_SIGNAL);
    return result;
}

GP_EXPORT int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    gp_libc_resolve();
    return change_mask(next.pthread_sigmask, how, set, old);
}

GP_EXPORT int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    gp_libc_resolve();
    return change_mask(next.sigprocmask, how, set, old);
}

/* Other code may be loaded at the same addresses, so samples are read first. */
GP_EXPORT int dlclose(void *handle)
{
    gp_libc_resolve();
    if (!gp_sampling_owns_signal())
        return next.dlclose(handle);
    if (gp_samples_unread()) {
        GP_KEEP_ERRNO;
        gp_ask_drain();
    }
    int result = next.dlclose(handle);
    gp_add(&gp_shared->header.unloads, 1);
    return result;
}
