/* The few libc functions that the library must see. In a process that is not recorded, each only
 * forwards. The signal functions take no lock once the constructor has run. */
#include "libc.h"

#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach.h"
#include "bind.h"
#include "handlers.h"
#include "redirect.h"
#include "sample.h"
#include "self.h"
#include "signal_stack.h"
#include "stand_in.h"
#include "system.h"
#include "thread.h"

static struct {
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t), (*sysv_signal)(int, sighandler_t);
    sighandler_t (*sigset)(int, sighandler_t);
    void (*checked_longjmp)(sigjmp_buf, int);
    int (*dladdr)(const void *, Dl_info *);
    int (*dlclose)(void *);
} next;

void gp_libc_resolve(void)
{
    if (likely(gp_load(&next.dlclose)))
        return;
    next.pthread_create = gp_find_next("pthread_create");
    next.sigaction = gp_find_next("sigaction");
    next.signal = gp_find_next("signal");
    next.sysv_signal = gp_find_next("__sysv_signal");
    next.sigset = gp_find_next("sigset");
    next.checked_longjmp = gp_find_next("__longjmp_chk");
    next.dladdr = gp_find_next("dladdr");
    gp_store(&next.dlclose, gp_find_next("dlclose"));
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

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes,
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
static int create_c11_thread(pthread_t *thread, void *(*routine)(void *), void *argument)
{
    enum { SUCCESS = 0, ERROR = 2, NO_MEMORY = 3 };
    int error = create_thread(thread, NULL, routine, argument);
    if (error == ENOMEM)
        return NO_MEMORY;
    return error ? ERROR : SUCCESS;
}

int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    gp_libc_resolve();
    return next.sigaction(number, action, old);
}

static int change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    return gp_change_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler)
{
    gp_libc_resolve();
    return gp_handler_changed(number, next.signal(number, handler));
}

static sighandler_t set_one_shot_handler(int number, sighandler_t handler)
{
    return gp_handler_changed(number, next.sysv_signal(number, handler));
}

static sighandler_t set_or_hold(int number, sighandler_t handler)
{
    return gp_handler_changed(number, next.sigset(number, handler));
}

/* Under _FORTIFY_SOURCE, a longjmp may lead down the stack only from the signal stack. glibc asks
 * the kernel about that, which knows only ours. */
static void checked_longjmp(sigjmp_buf target, int value)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (gp_self.signal_stack.ss_sp && gp_stack_holds(&gp_self.programs_stack, here))
        siglongjmp(target, value);
    next.checked_longjmp(target, value);
}

/* Sanitizers call this before they are ready for anything else. */
GP_UNSANITIZED static int change_signal_stack(const stack_t *stack, stack_t *old)
{
    if (!gp_self.signal_stack.ss_sp)
        return (int)syscall(SYS_sigaltstack, stack, old);
    int error = gp_signal_stack_change(stack, old);
    if (error)
        errno = error;
    return error ? -1 : 0;
}

/* Programs ask which file holds MPI_Init, to learn which MPI they have. */
static int describe_address(const void *address, Dl_info *info)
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
static int close_library(void *handle)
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

/* These must be seen from the start, or also beside a tool that has them too. */
#define EXPORT_AS(name, function)                                                                  \
    GP_EXPORT __typeof__(function)(name) __attribute__((alias(#function)))
EXPORT_AS(pthread_create, create_thread);
EXPORT_AS(sigaction, change_action);
EXPORT_AS(signal, set_handler);
EXPORT_AS(sigaltstack, change_signal_stack);
EXPORT_AS(dladdr, describe_address);
EXPORT_AS(dlclose, close_library);

bool gp_libc_redirect(void)
{
    static struct gp_stand_in list[] = {
        {.name = "sigaction", .ours = change_action},
        {.name = "signal", .ours = set_handler},
        {.name = "bsd_signal", .ours = set_handler},
        {.name = "sysv_signal", .ours = set_one_shot_handler},
        {.name = "__sysv_signal", .ours = set_one_shot_handler}, /* signal, in strict ISO C */
        {.name = "sigset", .ours = set_or_hold},
        {.name = "sigaltstack", .ours = change_signal_stack},
        {.name = "__longjmp_chk", .ours = checked_longjmp},
        {.name = "pthread_create", .ours = create_thread},
        {.name = "thrd_create", .ours = create_c11_thread},
        {.name = "dladdr", .ours = describe_address},
        {.name = "dlclose", .ours = close_library},
    };
    gp_libc_resolve();
    gp_stand_in_for_glibc(list, GP_LENGTH(list));
    return list[0].replaced != NULL;
}
