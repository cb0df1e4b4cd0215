/* Starts the collector so that the program cannot notice: there is no fork, so
 * no atfork handler runs and no registered memory is copied; no SIGCHLD is
 * sent; and the collector is nobody's child, in a session of its own.
 *
 * The two cloned functions share the caller's memory while it is suspended,
 * and may make raw system calls only: a sanitizer or another tool may have
 * replaced libc's functions, and would take their _exit for the program's. */
#include "core/spawn.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "core/system.h"

enum { LISTENER_FD = 3, STACK_SIZE = 64 * 1024 };

struct launch {
    char stacks[2][STACK_SIZE] __attribute__((aligned(16)));
    char program[PATH_MAX];
    char settings[2][PATH_MAX + 32];
    unsigned long every_cpu[128];
    int listener;
    int error;
};

/* The collector closes the program's other descriptors itself. */
GP_UNSANITIZED static void become_collector(void *data)
{
    struct launch *l = data;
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

GP_UNSANITIZED static void detach(void *data)
{
    struct launch *l = data;
    syscall(SYS_setsid);
    long pid = gp_run_clone(SIGCHLD, l->stacks[1] + STACK_SIZE, become_collector, l);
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
    const char *named = getenv(GP_ENV_EXE);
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
    uint64_t mask = gp_block_signals();
    long pid = gp_run_clone(0, l->stacks[0] + STACK_SIZE, detach, l);
    if (pid < 0)
        l->error = (int)-pid;
    else
        waitpid((pid_t)pid, NULL, __WCLONE);
    gp_restore_signals(mask);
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
    static const char *const names[] = {GP_ENV_OUTPUT, GP_ENV_DEBUG_DIRS};
    for (size_t i = 0; i < GP_LENGTH(names); i++) {
        const char *value = getenv(names[i]);
        (void)snprintf(l->settings[i], sizeof l->settings[i], "%s=%s", names[i],
                       value ? value : "");
    }
    int error = find_program(l) ? run_detached(l) : ENOENT;
    munmap(l, sizeof *l);
    return error;
}
