/* Runs the program's signal handlers where the program expects them. The kernel puts the frame of
 * an SA_ONSTACK handler on our signal stack, and that of any signal that comes with it. So each
 * handler is installed behind deliver, which moves the frame and then jumps to the handler. Nothing
 * of ours is left on either stack: the handler can return, longjmp or switch contexts, and is
 * sampled like any other code. Takes no lock and allocates nothing. */
#include "core/handlers.h"

#include <unistd.h>

#include "core/real_libc.h"
#include "core/self.h"
#include "core/signal_frame.h"
#include "core/signal_stack.h"
#include "core/system.h"

/* The process whose handlers these are. The child of a vfork shares this memory, but not those. */
static pid_t owner;
static struct {
    gp_handler handler;
    int flags; /* deliver needs SA_SIGINFO, which the program must not read back unless it set it */
} actions[NSIG];

/* Go's runtime asks the kernel itself for the signal stack, and insists on running there. */
static struct gp_extent go_code[16];
static unsigned go_objects;

bool gp_note_go_code(const struct gp_image *image, void *unused)
{
    (void)unused;
    if (gp_image_defines(image, "_cgo_topofstack") && go_objects < GP_LENGTH(go_code)) {
        go_code[go_objects] = gp_image_extent(image);
        gp_store(&go_objects, go_objects + 1);
    }
    return false;
}

static bool is_go(uintptr_t handler)
{
    for (unsigned i = 0; i < gp_load(&go_objects); i++)
        if (handler >= go_code[i].start && handler < go_code[i].end)
            return true;
    return false;
}

/* The kernel forgets an SS_AUTODISARM stack until the handler returns. */
static void run_disarmed(int number, siginfo_t *info, void *context)
{
    stack_t armed = gp_self.programs_stack;
    gp_handler handler = gp_load(&actions[number].handler);
    gp_self.programs_stack = (stack_t){.ss_flags = SS_DISABLE};
    handler(number, info, context);
    gp_self.programs_stack = armed;
}

/* Moves a frame from our stack to where the kernel would have put it, if it fits there. */
GP_UNSANITIZED static void move_frame(struct gp_delivery *d, uintptr_t end)
{
    const stack_t *own = &gp_self.programs_stack;
    uintptr_t sp = gp_interrupted(d->context).sp, top = sp - GP_RED_ZONE;
    if (gp_stack_holds(&gp_self.signal_stack, sp)) /* what it has interrupted is there too */
        return;
    bool on_own = gp_stack_holds(own, sp);
    if (!on_own && own->ss_size && gp_load(&actions[d->number].flags) & SA_ONSTACK) {
        on_own = true;
        top = (uintptr_t)own->ss_sp + own->ss_size;
    }
    uintptr_t shift = (top - end) & -GP_FRAME_ALIGNMENT;
    if (on_own && !gp_stack_holds(own, d->sp + shift))
        return;
    gp_copy_words((char *)(d->sp + shift), (const char *)d->sp, end - d->sp);
    d->sp += shift;
    d->info = (siginfo_t *)((uintptr_t)d->info + shift);
    d->context = (ucontext_t *)((uintptr_t)d->context + shift);
    gp_frame_moved(d->context, shift);
    if (on_own && own->ss_flags & GP_DISARMS)
        d->handler = run_disarmed;
}

/* The return from a handler installs the signal stack that its frame names, and the program may
 * have taken the frame to another thread by then. So it names one that the kernel will refuse. */
GP_UNSANITIZED static void hide_our_stack(ucontext_t *context)
{
    enum { NO_SUCH_FLAG = 4 };
    if (!gp_self.signal_stack.ss_sp || context->uc_stack.ss_sp != gp_self.signal_stack.ss_sp)
        return;
    context->uc_stack = gp_self.programs_stack;
    context->uc_stack.ss_flags |= NO_SUCH_FLAG;
}

/* Turns a delivery to deliver into one to the program's handler. */
GP_UNSANITIZED static void pass_to_program(struct gp_delivery *d)
{
    bool on_ours = gp_stack_holds(&gp_self.signal_stack, d->sp);
    uintptr_t end = on_ours ? gp_frame_end(d) : 0;
    /* Signals that come together have their frames stacked before any handler runs. */
    struct gp_delivery earlier = gp_interrupted(d->context);
    if (on_ours && earlier.handler == d->handler &&
        earlier.sp == gp_frame_start(earlier.info, earlier.context)) {
        pass_to_program(&earlier);
        gp_resume_at(d->context, &earlier);
    }
    d->handler = gp_load(&actions[d->number].handler);
    hide_our_stack(d->context);
    if (on_ours)
        move_frame(d, end);
}

GP_UNSANITIZED static void deliver(int number, siginfo_t *info, void *context)
{
    struct gp_delivery d = {deliver, gp_frame_start(info, context), number, info, context};
    if (GP_CALLED_BY_KERNEL(info, context)) {
        pass_to_program(&d);
        GP_JUMP_TO(d);
        __builtin_unreachable();
    }
    d.handler = gp_load(&actions[number].handler);
    d.handler(number, info, context);
}

static bool needs_deliver(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN &&
           action->sa_sigaction != deliver && !is_go((uintptr_t)action->sa_handler) &&
           gp_load(&owner) == getpid();
}

int gp_change_action(int number, const struct sigaction *action, struct sigaction *old)
{
    if (!gp_load(&owner) || number <= 0 || number >= NSIG)
        return gp_sigaction(number, action, old);
    gp_handler old_handler = gp_load(&actions[number].handler);
    int old_flags = gp_load(&actions[number].flags);
    struct sigaction wrapped;
    if (action && needs_deliver(action)) {
        gp_store(&actions[number].handler, action->sa_sigaction);
        gp_store(&actions[number].flags, action->sa_flags);
        wrapped = *action;
        wrapped.sa_sigaction = deliver;
        wrapped.sa_flags |= SA_SIGINFO;
        action = &wrapped;
    }
    int result = gp_sigaction(number, action, old);
    if (result != 0 || !old)
        return result;
    bool was_reset = old->sa_handler == SIG_DFL && old->sa_flags & old_flags & SA_RESETHAND;
    if ((old->sa_sigaction == deliver || was_reset) && !(old_flags & SA_SIGINFO))
        old->sa_flags &= ~SA_SIGINFO;
    if (old->sa_sigaction == deliver)
        old->sa_sigaction = old_handler;
    return 0;
}

static void put_behind_deliver(int number)
{
    GP_KEEP_ERRNO;
    struct sigaction action;
    if (gp_sigaction(number, NULL, &action) == 0 && needs_deliver(&action))
        gp_change_action(number, &action, NULL);
}

sighandler_t gp_handler_changed(int number, sighandler_t old)
{
    if (old == SIG_ERR || !gp_load(&owner))
        return old;
    if ((uintptr_t)old == (uintptr_t)deliver)
        old = (sighandler_t)(uintptr_t)gp_load(&actions[number].handler);
    put_behind_deliver(number);
    return old;
}

void gp_handlers_start(void)
{
    gp_store(&owner, getpid());
    for (int number = 1; number < NSIG; number++)
        put_behind_deliver(number);
}
