/* The few libc functions that the library must see. In a process that is not recorded, each only
 * forwards. The signal functions take no lock once the constructor has run. */
#include "libc.h"

#include <dlfcn.h>
#include <pthread.h>

#include "attach.h"
#include "bind.h"
#include "handlers.h"
#include "image.h"
#include "redirect.h"
#include "sample.h"
#include "self.h"
#include "signal_stack.h"
#include "system.h"
#include "thread.h"

static struct {
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    int (*sigaltstack)(const stack_t *, stack_t *);
    sighandler_t (*signal)(int, sighandler_t), (*sysv_signal)(int, sighandler_t);
    int (*dladdr)(const void *, Dl_info *);
    int (*dlclose)(void *);
} next;

void gp_libc_resolve(void)
{
    if (likely(gp_load(&next.dlclose)))
        return;
    next.pthread_create = gp_find_next("pthread_create");
    next.sigaction = gp_find_next("sigaction");
    next.sigaltstack = gp_find_next("sigaltstack");
    next.signal = gp_find_next("signal");
    next.sysv_signal = gp_find_next("__sysv_signal");
    next.dladdr = gp_find_next("dladdr");
    gp_store(&next.dlclose, gp_find_next("dlclose"));
}

void gp_libc_redirect(void)
{
    static const char *const names[] = {"pthread_create", "thrd_create", "sigaction",
                                        "sigaltstack",    "signal",      "__sysv_signal",
                                        "dladdr",         "dlclose"};
    gp_libc_resolve();
    for (size_t i = 0; i < GP_LENGTH(names); i++)
        gp_redirect_in_glibc(names[i]);
}

/* What a new thread needs to know. It lies in the thread's signal stack: freeing it would make
 * malloc reserve an arena for a thread that may never allocate. */
struct start {
    void *(*routine)(void *);
    void *argument;
    struct gp_new_thread thread;
};

static void *start_thread(void *data)
{
    struct start s = *(struct start *)data;
    gp_thread_begins(&s.thread);
    return s.routine(s.argument);
}

/* Returns the size of the stack that a thread will get. If glibc is to allocate one of a given
 * size, *roomier asks for more, because our thread-local storage is taken out of it. */
static size_t plan_stack(const pthread_attr_t *attributes, pthread_attr_t *roomier)
{
    void *low = NULL;
    size_t size = 0;
    if (attributes)
        *roomier = *attributes;
    else
        pthread_attr_init(roomier);
    pthread_attr_getstack(roomier, &low, &size);
    _Static_assert(sizeof gp_self < GP_SMALLEST_PAGE / 2, "a page makes up for it");
    if (size && (uintptr_t)low + size == 0)
        pthread_attr_setstacksize(roomier, size + GP_SMALLEST_PAGE);
    pthread_attr_getstacksize(roomier, &size);
    return size;
}

GP_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                             void *(*routine)(void *), void *argument)
{
    gp_libc_resolve();
    char *signal_stack = gp_attached_early() ? gp_signal_stack_map() : NULL;
    int error = EAGAIN;
    if (signal_stack) {
        pthread_attr_t roomier;
        bool in_init =
            gp_self.frame.stack && gp_functions[gp_self.entry_function].class == GP_UNCOUNTED;
        bool helper = in_init || (gp_self.thread && gp_self.thread->helper);
        struct start *s = (struct start *)(signal_stack + GP_SIGNAL_STACK_SIZE) - 1;
        *s = (struct start){
            routine, argument, {signal_stack, plan_stack(attributes, &roomier), helper}};
        error = next.pthread_create(thread, attributes ? &roomier : NULL, start_thread, s);
        if (error)
            gp_signal_stack_unmap(signal_stack);
    }
    if (error == EAGAIN) /* without our memory, there may be enough */
        error = next.pthread_create(thread, attributes, routine, argument);
    gp_sampler_follow_signal();
    return error;
}

/* glibc's own does not pass through pthread_create. A C11 thread is a POSIX thread whose result is
 * an int. */
GP_EXPORT int thrd_create(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    enum { SUCCESS = 0, ERROR = 2, NO_MEMORY = 3 };
    int error = pthread_create(thread, NULL, routine, argument);
    if (error == ENOMEM)
        return NO_MEMORY;
    return error ? ERROR : SUCCESS;
}

int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    gp_libc_resolve();
    return next.sigaction(number, action, old);
}

GP_EXPORT int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    return gp_change_action(number, action, old);
}

GP_EXPORT sighandler_t signal(int number, sighandler_t handler)
{
    gp_libc_resolve();
    return gp_programs_handler(number, next.signal(number, handler));
}

/* What signal stands for in strict ISO C. */
GP_EXPORT sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    gp_libc_resolve();
    return gp_programs_handler(number, next.sysv_signal(number, handler));
}

GP_EXPORT int sigaltstack(const stack_t *stack, stack_t *old)
{
    gp_libc_resolve();
    if (!gp_self.signal_stack.ss_sp)
        return next.sigaltstack(stack, old);
    int error = gp_signal_stack_change(stack, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

/* Programs ask which file holds MPI_Init, to learn which MPI they have. */
GP_EXPORT int dladdr(const void *address, Dl_info *info)
{
    gp_libc_resolve();
    const char *name = NULL;
    const void *definition = gp_behind_entry(address, &name);
    int found = next.dladdr(definition ? definition : address, info);
    if (found && definition) {
        info->dli_sname = name;
        info->dli_saddr = (void *)address;
    }
    return found;
}

/* Other code may be loaded at the same addresses, so the samples are read first. Within an MPI
 * call that would count as the call's time, and what MPI unloads there has not run. */
GP_EXPORT int dlclose(void *handle)
{
    gp_libc_resolve();
    bool in_timed_call = gp_self.thread && gp_self.thread->call_start;
    if (!in_timed_call && gp_samples_unread()) {
        GP_KEEP_ERRNO;
        gp_ask_drain();
    }
    int result = next.dlclose(handle);
    gp_notice_unloads();
    return result;
}
