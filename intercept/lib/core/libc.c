/* The few libc functions that the library must see. In a process that is not recorded, each only
 * forwards. The signal functions take no lock once the constructor has run. */
#include "core/libc.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "core/attach.h"
#include "core/handlers.h"
#include "core/loads.h"
#include "core/real_libc.h"
#include "core/replace.h"
#include "core/self.h"
#include "core/signal_stack.h"
#include "core/source.h"
#include "core/system.h"
#include "core/thread.h"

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
 * size, *enlarged asks for more, because our thread-local storage is taken out of it. */
static size_t plan_stack(const pthread_attr_t *attributes, pthread_attr_t *enlarged)
{
    void *low = NULL;
    size_t size = 0;
    if (attributes)
        *enlarged = *attributes;
    else
        pthread_attr_init(enlarged);
    pthread_attr_getstack(enlarged, &low, &size);
    _Static_assert(sizeof gp_self < GP_SMALLEST_PAGE / 2, "a page makes up for it");
    if (size && (uintptr_t)low + size == 0)
        pthread_attr_setstacksize(enlarged, size + GP_SMALLEST_PAGE);
    pthread_attr_getstacksize(enlarged, &size);
    return size;
}

static int create_thread(pthread_t *thread, const pthread_attr_t *attributes,
                         void *(*routine)(void *), void *argument)
{
    gp_libc_resolve();
    char *signal_stack = gp_attached_early() ? gp_signal_stack_map() : NULL;
    int error = EAGAIN;
    if (signal_stack) {
        pthread_attr_t enlarged;
        bool helper =
            GP_ASK_SOURCES(new_thread_is_helper) || (gp_self.thread && gp_self.thread->helper);
        struct start *s = (struct start *)(signal_stack + GP_SIGNAL_STACK_SIZE) - 1;
        *s = (struct start){
            routine, argument, {signal_stack, plan_stack(attributes, &enlarged), helper}};
        error = gp_libc.pthread_create(thread, attributes ? &enlarged : NULL, start_thread, s);
        if (error)
            gp_signal_stack_unmap(signal_stack);
    }
    if (error == EAGAIN) /* without our memory, there may be enough */
        error = gp_libc.pthread_create(thread, attributes, routine, argument);
    GP_CALL_SOURCES(thread_created);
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

static int change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    return gp_change_action(number, action, old);
}

static sighandler_t set_handler(int number, sighandler_t handler)
{
    gp_libc_resolve();
    return gp_handler_changed(number, gp_libc.signal(number, handler));
}

static sighandler_t set_one_shot_handler(int number, sighandler_t handler)
{
    return gp_handler_changed(number, gp_libc.sysv_signal(number, handler));
}

static sighandler_t set_or_hold(int number, sighandler_t handler)
{
    return gp_handler_changed(number, gp_libc.sigset(number, handler));
}

/* Under _FORTIFY_SOURCE, a longjmp may lead down the stack only from the signal stack. glibc asks
 * the kernel about that, which knows only ours. */
static void checked_longjmp(sigjmp_buf target, int value)
{
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    GP_CALL_SOURCES(before_jump);
    if (gp_self.signal_stack.ss_sp && gp_stack_holds(&gp_self.programs_stack, here))
        siglongjmp(target, value);
    gp_libc.checked_longjmp(target, value);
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
    const void *definition = GP_ASK_SOURCES(function_behind, address, &name);
    int found = gp_libc.dladdr(definition ? definition : address, info);
    if (found && definition) {
        info->dli_sname = name;
        info->dli_saddr = (void *)address;
    }
    return found;
}

static int close_library(void *handle)
{
    gp_libc_resolve();
    GP_CALL_SOURCES(before_unload);
    int result = gp_libc.dlclose(handle);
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

void gp_libc_redirect(void)
{
    static struct gp_replacement list[] = {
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
    gp_replace_in_glibc(list, GP_LENGTH(list));
    /* A tool that keeps the handlers itself, as Java's libjsig does, must get the real ones. */
    if (list[0].replaced)
        gp_handlers_start();
}
