/* The frame that the kernel builds for a signal, on each processor. Safe in a signal handler. */
#pragma once
#include <ucontext.h>

#include "core/signal_stack.h"

/* A handler at its first instruction. */
struct gp_delivery {
    gp_handler handler;
    uintptr_t sp; /* where the frame begins */
    int number;
    siginfo_t *info;
    ucontext_t *context;
};

#ifdef __x86_64__
enum { GP_RED_ZONE = 128, GP_FRAME_ALIGNMENT = 64 };

/* Returns where the frame with these parts begins. */
static inline uintptr_t gp_frame_start(const siginfo_t *info, const ucontext_t *context)
{
    (void)info;
    return (uintptr_t)context - sizeof(void *);
}

/* The floating-point state comes last, and gives its own size. */
static inline uintptr_t gp_frame_end(const struct gp_delivery *d)
{
    enum { LEGACY_SIZE = 512, MAGIC_AT = 464, HAS_XSAVE = 0x46505853 };
    uintptr_t state = (uintptr_t)d->context->uc_mcontext.fpregs;
    if (!state)
        return (uintptr_t)(d->info + 1);
    const uint32_t *about = (const uint32_t *)(state + MAGIC_AT);
    return state + (about[0] == HAS_XSAVE ? about[1] : LEGACY_SIZE);
}

/* In a frame that has been moved by so much, mends the pointers into itself. */
static inline void gp_frame_moved(ucontext_t *context, uintptr_t shift)
{
    if (context->uc_mcontext.fpregs)
        context->uc_mcontext.fpregs = (void *)((uintptr_t)context->uc_mcontext.fpregs + shift);
}

/* Reads what the signal has interrupted as if that were a handler's entry, and changes it. */
static inline struct gp_delivery gp_interrupted(const ucontext_t *context)
{
    const greg_t *r = context->uc_mcontext.gregs;
    return (struct gp_delivery){(gp_handler)r[REG_RIP], (uintptr_t)r[REG_RSP], (int)r[REG_RDI],
                                (siginfo_t *)r[REG_RSI], (ucontext_t *)r[REG_RDX]};
}

static inline void gp_resume_at(ucontext_t *context, const struct gp_delivery *d)
{
    greg_t *r = context->uc_mcontext.gregs;
    r[REG_RIP] = (greg_t)d->handler;
    r[REG_RSP] = (greg_t)d->sp;
    r[REG_RSI] = (greg_t)d->info;
    r[REG_RDX] = (greg_t)d->context;
}

/* In a handler: whether the kernel has called it, and not a tool or a chain of handlers. */
#define GP_CALLED_BY_KERNEL(info, context)                                                         \
    ((uintptr_t)__builtin_frame_address(0) + sizeof(void *) == gp_frame_start(info, context))

/* In a handler: goes on to another. A call that never returns would stay on a shadow stack. */
#define GP_JUMP_TO(d)                                                                              \
    __asm__ volatile("mov %0, %%rsp; jmp *%1"                                                      \
                     :                                                                             \
                     : "r"((d).sp), "c"((d).handler), "D"((d).number), "S"((d).info),              \
                       "d"((d).context), "a"(0)                                                    \
                     : "memory")

#else
enum { GP_RED_ZONE = 0, GP_FRAME_ALIGNMENT = 16 };

static inline uintptr_t gp_frame_start(const siginfo_t *info, const ucontext_t *context)
{
    (void)context;
    return (uintptr_t)info;
}

/* This is for a frame on the signal stack, which ends below any earlier one there. */
static inline uintptr_t gp_frame_end(const struct gp_delivery *d)
{
    uintptr_t top = (uintptr_t)d->context->uc_stack.ss_sp + d->context->uc_stack.ss_size;
    uintptr_t sp = d->context->uc_mcontext.sp;
    return sp > d->sp && sp < top ? sp : top;
}

/* State that does not fit the context, such as long vectors, is reached through one record. */
static inline void gp_frame_moved(ucontext_t *context, uintptr_t shift)
{
    enum { EXTRA = 0x45585401 };
    struct record {
        uint32_t magic, size;
        uint64_t data;
    } *r = (struct record *)context->uc_mcontext.__reserved;
    for (; r->magic; r = (struct record *)((char *)r + r->size))
        if (r->magic == EXTRA)
            r->data += shift;
}

static inline struct gp_delivery gp_interrupted(const ucontext_t *context)
{
    const mcontext_t *m = &context->uc_mcontext;
    return (struct gp_delivery){(gp_handler)m->pc, m->sp, (int)m->regs[0], (siginfo_t *)m->regs[1],
                                (ucontext_t *)m->regs[2]};
}

static inline void gp_resume_at(ucontext_t *context, const struct gp_delivery *d)
{
    mcontext_t *m = &context->uc_mcontext;
    m->pc = (uintptr_t)d->handler;
    m->sp = d->sp;
    m->regs[1] = (uintptr_t)d->info;
    m->regs[2] = (uintptr_t)d->context;
    m->regs[29] = 0;
}

/* The kernel's handlers return to "mov x8, #139". */
#define GP_CALLED_BY_KERNEL(info, context)                                                         \
    ((void *)((info) + 1) == (context) && *(uint32_t *)__builtin_return_address(0) == 0xd2801168)

#define GP_JUMP_TO(d)                                                                              \
    __asm__ volatile("mov x16, %1; mov w0, %w2; mov x1, %3; mov x2, %4; mov x30, %5; mov sp, %0;"  \
                     "mov x29, #0; br x16"                                                         \
                     :                                                                             \
                     : "r"((d).sp), "r"((d).handler), "r"((d).number), "r"((d).info),              \
                       "r"((d).context), "r"(__builtin_return_address(0))                          \
                     : "x0", "x1", "x2", "x16", "x30", "memory")
#endif
