/* Starts the collector so that the program cannot notice: there is no fork, so
 * no atfork handler runs and no registered memory is copied; no SIGCHLD is
 * sent; and the collector is nobody's child, in a session of its own.
 *
 * The two cloned functions share the caller's memory while it is suspended,
 * and may make raw system calls only: a sanitizer or another tool may have
 * replaced libc's functions, and would take their _exit for the program's. */
#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "channel.h"
#include "libc.h"

enum { LISTENER_FD = 3, STACK_SIZE = 64 * 1024 };

#define CLONED __attribute__((no_sanitize_address, no_sanitize_thread))

struct launch {
    char stacks[2][STACK_SIZE] __attribute__((aligned(16)));
    char program[PATH_MAX];
    char settings[2][PATH_MAX + 32];
    unsigned long every_cpu[128];
    int listener;
    int error;
};

/* Runs a function, which must not return, in a process that shares our memory, and waits until that
 * execs or exits. Returns its ID, or minus an error. Not libc's clone: before glibc 2.24 that
 * overwrites the caller's record of its own thread ID, which breaks raise and abort. */
CLONED static long clone_on(char *stack, long exit_signal, void (*function)(struct launch *),
                            struct launch *l)
{
    long flags = CLONE_VM | CLONE_VFORK | exit_signal;
#ifdef __x86_64__
    long result = SYS_clone;
    __asm__ volatile("syscall; test %0, %0; jnz 1f; mov %4, %%rdi; call *%3; 1:"
                     : "+&a"(result)
                     : "D"(flags), "S"(stack + STACK_SIZE), "b"(function), "d"(l)
                     : "rcx", "r11", "cc", "memory");
#else
    register long result __asm__("x0") = flags;
    __asm__ volatile("mov x8, %1; mov x1, %2; svc #0; cbnz x0, 1f; mov x0, %4; blr %3; 1:"
                     : "+&r"(result)
                     : "i"(SYS_clone), "r"(stack + STACK_SIZE), "r"(function), "r"(l)
                     : "x1", "x8", "x30", "memory");
#endif
    return result;
}

/* The collector closes the program's other descriptors itself. */
CLONED static void become_collector(struct launch *l)
{
    char *arguments[] = {"gprof-mpi", "collect", NULL};
    char *environment[] = {"GOMAXPROCS=1", l->settings[0], l->settings[1], NULL};

    /* Stay off the core to which the rank is bound. */
    syscall(SYS_sched_setaffinity, 0, sizeof l->every_cpu, l->every_cpu);

    long listener = syscall(SYS_fcntl, l->listener, F_DUPFD, LISTENER_FD + 1);
    long null = syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
    for (int fd = 0; fd < LISTENER_FD; fd++)
        syscall(SYS_dup3, null, fd, 0);
    syscall(SYS_dup3, listener, LISTENER_FD, 0);
    syscall(SYS_execve, l->program, arguments, environment);
    l->error = errno;
    syscall(SYS_exit, 127);
}

CLONED static void detach(struct launch *l)
{
    syscall(SYS_setsid);
    long pid = clone_on(l->stacks[1], SIGCHLD, become_collector, l);
    if (pid < 0)
        l->error = (int)-pid;
    syscall(SYS_exit, 0);
}

static bool try_folder(struct launch *l, const char *folder, size_t length)
{
    (void)snprintf(l->program, sizeof l->program, "%.*s/gprof-mpi", (int)length, folder);
    return folder[0] == '/' && access(l->program, X_OK) == 0;
}

/* Looks at GPROF_MPI_EXE, the link beside the library, and PATH. */
static bool find_program(struct launch *l)
{
    const char *named = getenv("GPROF_MPI_EXE");
    if (named && access(named, X_OK) == 0) {
        gp_copy_text(l->program, sizeof l->program, named);
        return true;
    }
    Dl_info self;
    const char *slash = dladdr(&gp_shared, &self) ? strrchr(self.dli_fname, '/') : NULL;
    if (slash && try_folder(l, self.dli_fname, (size_t)(slash - self.dli_fname)))
        return true;
    for (const char *path = getenv("PATH"); path && *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        if (try_folder(l, path, length))
            return true;
        path += length;
    }
    return false;
}

static int run_detached(struct launch *l)
{
    /* A handler of the program must never run on the clones' stacks. */
    sigset_t all, old;
    sigfillset(&all);
    gp_sigmask(SIG_SETMASK, &all, &old);
    long pid = clone_on(l->stacks[0], 0, detach, l);
    if (pid < 0)
        l->error = (int)-pid;
    else
        waitpid((pid_t)pid, NULL, __WCLONE);
    gp_sigmask(SIG_SETMASK, &old, NULL);
    return l->error;
}

int gp_spawn_collector(int listener)
{
    struct launch *l =
        mmap(NULL, sizeof *l, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (l == MAP_FAILED)
        return errno;
    l->listener = listener;
    memset(l->every_cpu, 0xff, sizeof l->every_cpu);
    static const char *const names[] = {"GPROF_MPI_OUTPUT", "GPROF_MPI_DEBUG_DIRS"};
    for (size_t i = 0; i < GP_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        (void)snprintf(l->settings[i], sizeof l->settings[i], "%s=%s", names[i],
                       value ? value : "");
    }
    int error = find_program(l) ? run_detached(l) : ENOENT;
    munmap(l, sizeof *l);
    return error;
}
