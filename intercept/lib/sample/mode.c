/* Tells user from system time. A timer fires on the kernel's tick. If that found the thread in the
 * kernel, the signal comes as the thread leaves it, and the registers show why it was there.
 * Runs in the signal handler, and makes system calls only. */
#include "sample/mode.h"

#include <ucontext.h>

#include "core/system.h"

/* The registers cannot tell a page fault from user mode. */
enum { UNSURE = -1 };

#ifdef __x86_64__
/* An interrupt within such an instruction sets the resume flag too. */
static bool repeats(const uint8_t *code)
{
    enum { REP = 0xf3, REX_W = 0x48, MOVS = 0xa4, SCAS_LAST = 0xaf };
    if (gp_readable_size((uintptr_t)code, 3) < 3 || code[0] != REP)
        return false;
    uint8_t operation = code[code[1] == REX_W ? 2 : 1];
    return operation >= MOVS && operation <= SCAS_LAST;
}

/* A system call leaves its return address in rcx, and a fault sets the resume flag. */
static int mode_by_registers(const ucontext_t *context)
{
    enum { RESUME_FLAG = 1 << 16, SYSCALL_SIZE = 2 };
    const greg_t *r = context->uc_mcontext.gregs;
    if (r[REG_RCX] == r[REG_RIP] || r[REG_RCX] == r[REG_RIP] + SYSCALL_SIZE)
        return GP_MODE_SYSTEM_CALL;
    if (!(r[REG_EFL] & RESUME_FLAG))
        return GP_MODE_USER;
    return repeats((const uint8_t *)r[REG_RIP]) ? UNSURE : GP_MODE_FAULT;
}
#else
static int mode_by_registers(const ucontext_t *context)
{
    const uint32_t svc = 0xd4000001, *before = (const uint32_t *)context->uc_mcontext.pc - 1;
    bool readable = gp_readable_size((uintptr_t)before, sizeof *before);
    return readable && *before == svc ? GP_MODE_SYSTEM_CALL : UNSURE;
}
#endif

uint8_t gp_mode_of(struct gp_sampler *s, const void *context)
{
    enum { THREAD_USER_TIME = -3, THREAD_CHARGED_TIME = -4 }; /* both count ticks */
    uint64_t user = gp_clock_nanos(THREAD_USER_TIME), charged = gp_clock_nanos(THREAD_CHARGED_TIME);
    uint64_t all = gp_sub_or_zero(charged, s->charged_nanos);
    uint64_t system = gp_sub_or_zero(all, user - s->user_nanos);
    s->user_nanos = user;
    s->charged_nanos = charged;
    int mode = system ? mode_by_registers(context) : GP_MODE_USER;
    if (mode != UNSURE)
        return (uint8_t)mode;
    return gp_hash(gp_ticks(), 0) % all < system ? GP_MODE_FAULT : GP_MODE_USER;
}
