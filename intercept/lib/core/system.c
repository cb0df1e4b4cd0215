/* System calls, made directly. Takes no lock and allocates nothing. */
#include "core/system.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

uint64_t gp_clock_nanos(clockid_t clock)
{
    struct timespec t = {0};
    syscall(SYS_clock_gettime, clock, &t);
    return (uint64_t)t.tv_sec * 1000000000U + (uint64_t)t.tv_nsec;
}

uint64_t gp_tick_nanos(void)
{
    static uint64_t known;
    struct timespec t = {0};
    if (!gp_load(&known) && syscall(SYS_clock_getres, CLOCK_MONOTONIC_COARSE, &t) == 0)
        gp_store(&known, (uint64_t)t.tv_nsec);
    return gp_load(&known);
}

bool gp_stat(int fd, struct stat *status)
{
    return syscall(SYS_fstat, fd, status) == 0;
}

/* The kernel compares the page's first word with 0, and then moves no waiter. */
static bool page_is_readable(uintptr_t page)
{
    return syscall(SYS_futex, page, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, page + sizeof(int), 0) >= 0 ||
           errno == EAGAIN;
}

size_t gp_readable_size(uintptr_t from, size_t size)
{
    GP_KEEP_ERRNO;
    if (from + size < from)
        return 0;
    for (uintptr_t page = from & -GP_SMALLEST_PAGE; page < from + size; page += GP_SMALLEST_PAGE)
        if (!page_is_readable(page))
            return gp_sub_or_zero(page, from);
    return size;
}

bool gp_copy_if_mapped(void *to, uintptr_t from, size_t size, uint32_t thread)
{
    GP_KEEP_ERRNO;
    struct iovec local = {to, size}, remote = {(void *)from, size};
    return syscall(SYS_process_vm_readv, (long)thread, &local, 1L, &remote, 1L, 0L) == (long)size;
}

uint64_t gp_block_signals(void)
{
    uint64_t all = UINT64_MAX, old = 0;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof all);
    return old;
}

void gp_restore_signals(uint64_t mask)
{
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

int64_t gp_parse_number(const char *text, const char **end)
{
    const char *first = text + strspn(text, " \t"), *next = first;
    int64_t value = 0;
    for (; *next >= '0' && *next <= '9' && value < INT64_MAX / 10; next++)
        value = value * 10 + (*next - '0');
    if (end)
        *end = next;
    return next == first ? -1 : value;
}

bool gp_under_valgrind(void)
{
    const char *preloaded = getenv("LD_PRELOAD");
    return preloaded && strstr(preloaded, "vgpreload_core");
}

/* Not libc's clone: before glibc 2.24 that overwrites the caller's record of its own thread ID,
 * which breaks raise and abort. */
GP_UNSANITIZED static long start_clone(long flags, char *stack_top, void (*function)(void *),
                                       void *data, int *running)
{
#ifdef __x86_64__
    long result = SYS_clone;
    __asm__ volatile("mov %5, %%r10; syscall; test %0, %0; jnz 1f; mov %4, %%rdi; call *%3; 1:"
                     : "+&a"(result)
                     : "D"(flags), "S"(stack_top), "b"(function), "d"(data), "r"(running)
                     : "rcx", "r10", "r11", "cc", "memory");
#else
    register long result __asm__("x0") = flags;
    __asm__ volatile(
        "mov x8, %1; mov x1, %2; mov x4, %5; svc #0; cbnz x0, 1f; mov x0, %4; blr %3; 1:"
        : "+&r"(result)
        : "i"(SYS_clone), "r"(stack_top), "r"(function), "r"(data), "r"(running)
        : "x1", "x4", "x8", "x30", "memory");
#endif
    return result;
}

/* Debuggers take a thread that is started as by vfork for a process. */
GP_UNSANITIZED long gp_run_clone(long flags, char *stack_top, void (*function)(void *), void *data)
{
    bool is_thread = flags & CLONE_THREAD;
    int running = is_thread;
    flags |= CLONE_VM | (is_thread ? CLONE_CHILD_CLEARTID : CLONE_VFORK);
    long id = start_clone(flags, stack_top, function, data, &running);
    while (id > 0 && gp_load(&running))
        syscall(SYS_futex, &running, FUTEX_WAIT, true, NULL);
    return id;
}
