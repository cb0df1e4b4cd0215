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

static struct {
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
    next.signal = gp_find_next("signal");
    gp_store(&next.dlclose, gp_find_next("dlclose"));
}

struct start {
    void *(*routine)(void *);
    void *argument;
    bool helper;
};

static void *start_thread(void *data)
{
    struct start s = *(struct start *)data;
    gp_free(data);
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
    *s = (struct start){routine, argument, in_init || (gp_self.thread && gp_self.thread->helper)};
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

/* While we sample, the program sees the signal as having its default action,
 * which is to ignore it. If it wants anything else, the signal is the program's. */
GP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    if (number != GP_SIGNAL || !gp_sampling_owns_signal())
        return gp_sigaction(number, action, old);
    int result = 0;
    if (action && action->sa_handler != SIG_DFL) {
        gp_sampling_yield();
        result = gp_sigaction(number, action, NULL);
    }
    if (old)
        *old = (struct sigaction){.sa_handler = SIG_DFL};
    return result;
}

GP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    gp_libc_resolve();
    if (number != GP_SIGNAL || !gp_sampling_owns_signal())
        return next.signal(number, handler);
    if (handler == SIG_DFL)
        return SIG_DFL;
    gp_sampling_yield();
    return next.signal(number, handler) == SIG_ERR ? SIG_ERR : SIG_DFL;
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
