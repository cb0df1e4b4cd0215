/* Runs the program's SA_ONSTACK handlers where the program expects them. The kernel puts their
 * frames on our signal stack, so such a handler is installed behind deliver, which moves the frame
 * and then jumps to the handler. Nothing of ours is left on either stack: the handler can return,
 * longjmp or switch contexts, and is sampled like any other code.
 * Takes no lock and allocates nothing. */
#include "handlers.h"

#include <ucontext.h>

#include "libc.h"
#include "reserved_signal.h"
#include "self.h"
#include "signal_stack.h"
#include "system.h"

static bool started;
static gp_handler handlers[NSIG];
/* deliver needs SA_SIGINFO, which the program must not read back unless it asked for it. */
static bool added_info[NSIG];

/* The kernel's frame for a signal, from the stack pointer at the handler's entry up. */
struct frame {
    uintptr_t low, high;
};

#ifdef __x86_64__
enum { RED_ZONE = 128, FRAME_ALIGNMENT = 64 };

static uintptr_t interrupted_sp(const ucontext_t *context)
{
    return (uintptr_t)context->uc_mcontext.gregs[REG_RSP];
}

/* A tool or a chain of handlers may call deliver too. */
static bool called_by_kernel(const ucontext_t *context, const void *return_address)
{
    return ((const void *const *)context)[-1] == return_address;
}

/* The floating-point state comes last, and gives its own size. */
static struct frame frame_of(const siginfo_t *info, const ucontext_t *context)
{
    enum { LEGACY_SIZE = 512, MAGIC_AT = 464, HAS_XSAVE = 0x46505853 };
    uintptr_t low = (uintptr_t)context - sizeof(void *);
    uintptr_t state = (uintptr_t)context->uc_mcontext.fpregs;
    if (!state)
        return (struct frame){low, (uintptr_t)(info + 1)};
    const uint32_t *about = (const uint32_t *)(state + MAGIC_AT);
    return (struct frame){low, state + (about[0] == HAS_XSAVE ? about[1] : LEGACY_SIZE)};
}

static void move_pointers(ucontext_t *moved, uintptr_t shift)
{
    if (moved->uc_mcontext.fpregs)
        moved->uc_mcontext.fpregs = (void *)((uintptr_t)moved->uc_mcontext.fpregs + shift);
}

/* A macro, because a call that never returns would stay on a shadow stack. */
#define ENTER(handler, sp, number, info, context, return_address)                                  \
    __asm__ volatile("mov %0, %%rsp; jmp *%1"                                                      \
                     :                                                                             \
                     : "r"(sp), "c"(handler), "D"(number), "S"(info), "d"(context), "a"(0)         \
                     : "memory")

#else
enum { RED_ZONE = 0, FRAME_ALIGNMENT = 16 };

static uintptr_t interrupted_sp(const ucontext_t *context)
{
    return context->uc_mcontext.sp;
}

static bool called_by_kernel(const ucontext_t *context, const void *return_address)
{
    const uint32_t loads_sigreturn = 0xd2801168; /* mov x8, #139 */
    (void)context;
    return *(const uint32_t *)return_address == loads_sigreturn;
}

static struct frame frame_of(const siginfo_t *info, const ucontext_t *context)
{
    return (struct frame){(uintptr_t)info,
                          (uintptr_t)context->uc_stack.ss_sp + context->uc_stack.ss_size};
}

/* State that does not fit the context, such as long vectors, is reached through one record. */
static void move_pointers(ucontext_t *moved, uintptr_t shift)
{
    enum { EXTRA = 0x45585401 };
    struct record {
        uint32_t magic, size;
        uint64_t data;
    } *r = (struct record *)moved->uc_mcontext.__reserved;
    for (; r->magic; r = (struct record *)((char *)r + r->size))
        if (r->magic == EXTRA)
            r->data += shift;
}

#define ENTER(handler, sp, number, info, context, return_address)                                  \
    __asm__ volatile("mov x16, %1; mov w0, %w2; mov x1, %3; mov x2, %4; mov x30, %5; mov sp, %0;"  \
                     "mov x29, #0; br x16"                                                         \
                     :                                                                             \
                     : "r"(sp), "r"(handler), "r"(number), "r"(info), "r"(context),                \
                       "r"(return_address)                                                         \
                     : "x0", "x1", "x2", "x16", "x30", "memory")
#endif

/* Returns the address below which the kernel would have put the frame, or 0 to leave it with us. */
static uintptr_t destination(uintptr_t sp)
{
    const stack_t *own = &gp_self.programs_stack;
    if (gp_stack_holds(&gp_self.signal_stack, sp)) /* an earlier frame is still there */
        return 0;
    if (gp_stack_holds(own, sp))
        return sp - RED_ZONE;
    if (own->ss_size)
        return (uintptr_t)own->ss_sp + own->ss_size;
    /* A runtime with stacks of its own, such as Go's, may have found ours and rely on it. */
    return gp_on_own_stack(sp) ? sp - RED_ZONE : 0;
}

/* The kernel forgets an SS_AUTODISARM stack until the handler returns. */
static void run_disarmed(int number, siginfo_t *info, void *context)
{
    stack_t armed = gp_self.programs_stack;
    gp_self.programs_stack = (stack_t){.ss_flags = SS_DISABLE};
    gp_load (&handlers[number])(number, info, context);
    gp_self.programs_stack = armed;
}

GP_UNSANITIZED static void deliver(int number, siginfo_t *info, void *context)
{
    gp_handler handler = gp_load(&handlers[number]);
    const void *return_address = __builtin_return_address(0);
    const stack_t *own = &gp_self.programs_stack;
    uintptr_t top = 0;
    if (gp_stack_holds(&gp_self.signal_stack, (uintptr_t)context) &&
        called_by_kernel(context, return_address))
        top = destination(interrupted_sp(context));
    struct frame frame = top ? frame_of(info, context) : (struct frame){0};
    uintptr_t shift = (top - frame.high) & -FRAME_ALIGNMENT;
    if (!top || (own->ss_size && !gp_stack_holds(own, frame.low + shift))) {
        handler(number, info, context);
        return;
    }
    gp_copy_words((char *)(frame.low + shift), (const char *)frame.low, frame.high - frame.low);
    ucontext_t *moved = (ucontext_t *)((uintptr_t)context + shift);
    move_pointers(moved, shift);
    if (own->ss_flags & GP_DISARMS)
        handler = run_disarmed;
    ENTER(handler, frame.low + shift, number, (uintptr_t)info + shift, moved, return_address);
    __builtin_unreachable();
}

static bool needs_moving(const struct sigaction *action)
{
    return action->sa_flags & SA_ONSTACK && action->sa_handler != SIG_DFL &&
           action->sa_handler != SIG_IGN && action->sa_sigaction != deliver;
}

int gp_change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!gp_load(&started) || number <= 0 || number >= NSIG)
        return gp_sigaction(number, action, old);
    gp_handler was = gp_load(&handlers[number]);
    bool had_added = gp_load(&added_info[number]);
    struct sigaction wrapped;
    if (action && needs_moving(action)) {
        gp_store(&handlers[number], action->sa_sigaction);
        gp_store(&added_info[number], !(action->sa_flags & SA_SIGINFO));
        wrapped = *action;
        wrapped.sa_sigaction = deliver;
        wrapped.sa_flags |= SA_SIGINFO;
        action = &wrapped;
    }
    int result = gp_sigaction(number, action, old);
    if (result != 0 || !old)
        return result;
    bool was_reset = old->sa_handler == SIG_DFL && old->sa_flags & SA_RESETHAND;
    if (had_added && old->sa_flags & SA_ONSTACK && (old->sa_sigaction == deliver || was_reset))
        old->sa_flags &= ~SA_SIGINFO;
    if (old->sa_sigaction == deliver)
        old->sa_sigaction = was;
    return 0;
}

sighandler_t gp_programs_handler(int number, sighandler_t installed)
{
    if ((uintptr_t)installed != (uintptr_t)deliver)
        return installed;
    return (sighandler_t)(uintptr_t)gp_load(&handlers[number]);
}

void gp_handlers_start(void)
{
    gp_store(&started, true);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (gp_sigaction(number, NULL, &action) == 0 && needs_moving(&action))
            gp_change_action(number, &action, NULL);
    }
}
