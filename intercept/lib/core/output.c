/* Writes to the program's stdout and stderr, which may be closed, full or unread.
 * Every wait is bounded, no signal reaches the program, and nothing is allocated.
 * The banner tries stdout's lock, and never waits for it. */
#include "core/output.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <sys/socket.h>
#include <unistd.h>

#include "core/system.h"

enum { STALL_MS = 2000 };

static bool started_closed[STDERR_FILENO + 1];

/* The number of a stream that was closed goes to the next file that MPI or the program opens. */
void gp_note_closed_streams(void)
{
    GP_KEEP_ERRNO;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        started_closed[fd] = fcntl(fd, F_GETFD) < 0;
}

static void hold_signals(sigset_t *old)
{
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGPIPE);
    sigaddset(&held, SIGXFSZ);
    sigaddset(&held, SIGTTOU);
    pthread_sigmask(SIG_BLOCK, &held, old);
}

/* Takes back the signal that came with an error, unless the program was holding it anyway. */
static void release_signals(const sigset_t *old, int error)
{
    int raised = error == EPIPE ? SIGPIPE : SIGXFSZ;
    if ((error == EPIPE || error == EFBIG) && !sigismember(old, raised)) {
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, raised);
        sigtimedwait(&only, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, old, NULL);
}

static uint64_t stall_deadline(void)
{
    return gp_monotonic() + (uint64_t)STALL_MS * 1000000;
}

int gp_await(int fd, short events, uint64_t deadline)
{
    struct pollfd p = {.fd = fd, .events = events};
    for (uint64_t now; (now = gp_monotonic()) < deadline;)
        if (poll(&p, 1, (int)((deadline - now) / 1000000) + 1) > 0)
            return p.revents;
    return 0;
}

/* O_NONBLOCK on the program's descriptor would reach all who share it, so open the stream anew. */
static int open_nonblocking(int fd)
{
    return open(fd == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2",
                O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* Returns 0 or an errno value. */
static int write_output(int fd, const char *text, size_t length)
{
    struct stat s;
    if (started_closed[fd] || !gp_stat(fd, &s) || (fcntl(fd, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return EBADF;
    int own = S_ISFIFO(s.st_mode) || isatty(fd) ? open_nonblocking(fd) : -1;
    int to = own >= 0 ? own : fd, error = 0;
    uint64_t deadline = stall_deadline();
    sigset_t old;
    hold_signals(&old);
    while (length && !error) {
        if (!gp_await(to, POLLOUT, deadline)) {
            error = ETIMEDOUT;
            break;
        }
        ssize_t n =
            S_ISSOCK(s.st_mode) ? send(to, text, length, MSG_DONTWAIT) : write(to, text, length);
        if (n >= 0) {
            text += n;
            length -= (size_t)n;
        } else if (errno != EAGAIN && errno != EINTR) {
            error = errno;
        }
    }
    release_signals(&old, error);
    if (own >= 0)
        close(own);
    return error;
}

/* What the program has printed belongs before the banner, and may end in half a line.
 * It stays in its buffer unless it can go without blocking. Returns 0 or an errno value. */
static int flush_stdout(void)
{
    struct stat s;
    if (ftrylockfile(stdout) != 0)
        return 0;
    int error = 0;
    size_t pending = __fpending(stdout);
    if (started_closed[STDOUT_FILENO] || fileno(stdout) != STDOUT_FILENO ||
        !gp_stat(STDOUT_FILENO, &s)) {
        error = EBADF;
    } else if (pending && (pending <= PIPE_BUF || S_ISREG(s.st_mode))) {
        int events = gp_await(STDOUT_FILENO, POLLOUT, stall_deadline());
        sigset_t old;
        hold_signals(&old);
        if (!events)
            error = ETIMEDOUT;
        else if (events == POLLOUT && fflush(stdout) != 0)
            error = errno;
        release_signals(&old, error);
    }
    funlockfile(stdout);
    return error;
}

void gp_print(const char *format, ...)
{
    char line[GP_MAX_TEXT + 64] = "gprof-mpi: ";
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line + strlen(line), GP_MAX_TEXT, format, arguments);
    va_end(arguments);
    size_t length = strlen(line);
    line[length++] = '\n';
    write_output(STDERR_FILENO, line, length);
}

/* A fault that hits one rank of a node usually hits all; one of them reports it. */
void gp_warn(const char *what, const char *problem, int error)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    const char *local_rank = NULL;
    for (size_t i = 0; i < GP_LENGTH(names) && !local_rank; i++)
        local_rank = getenv(names[i]);
    if (!local_rank || !strcmp(local_rank, "0"))
        gp_print("%s; %s (%s)", what, problem, strerror(error));
}

void gp_write_banner(int fd, const char *text, size_t length)
{
    static int error;
    if (error || (fd != STDOUT_FILENO && fd != STDERR_FILENO))
        return;
    error = fd == STDOUT_FILENO ? flush_stdout() : 0;
    if (!error)
        error = write_output(fd, text, length);
    if (error && fd == STDOUT_FILENO)
        gp_print(
            "cannot write the banner to stdout (%s); get it with `gprof-mpi report --format ipm`",
            error == ETIMEDOUT ? "nothing is reading it" : strerror(error));
}
