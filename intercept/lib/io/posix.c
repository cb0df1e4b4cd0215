/* Wraps the functions of libc that open, read, write, sync and close files. Only a file that is
 * opened, or met for the first time, takes a lock. A cancellation unwinds through the wrappers. */
#include "io/posix.h"

#include <fcntl.h>
#include <stdio.h>

#include "core/wrap.h"
#include "io/timing.h"

/* Each function, the one below that wraps it, and a value for that. None takes over six words. */
#define FILE_CALLS(X)                                                                              \
    X(open, open_file, a1)                                                                         \
    X(open64, open_file, a1)                                                                       \
    X(__open_2, open_file, a1)                                                                     \
    X(__open64_2, open_file, a1)                                                                   \
    X(openat, open_file, a2)                                                                       \
    X(openat64, open_file, a2)                                                                     \
    X(__openat_2, open_file, a2)                                                                   \
    X(__openat64_2, open_file, a2)                                                                 \
    X(creat, open_file, O_WRONLY)                                                                  \
    X(creat64, open_file, O_WRONLY)                                                                \
    X(mkstemp, open_file, O_WRONLY)                                                                \
    X(mkstemp64, open_file, O_WRONLY)                                                              \
    X(mkostemp, open_file, O_WRONLY)                                                               \
    X(mkostemp64, open_file, O_WRONLY)                                                             \
    X(mkstemps, open_file, O_WRONLY)                                                               \
    X(mkstemps64, open_file, O_WRONLY)                                                             \
    X(mkostemps, open_file, O_WRONLY)                                                              \
    X(mkostemps64, open_file, O_WRONLY)                                                            \
    X(tmpfile, open_stream, (gp_word) "w")                                                         \
    X(tmpfile64, open_stream, (gp_word) "w")                                                       \
    X(fopen, open_stream, a1)                                                                      \
    X(fopen64, open_stream, a1)                                                                    \
    X(freopen, open_stream, a1)                                                                    \
    X(freopen64, open_stream, a1)                                                                  \
    X(read, transfer, GP_FILE_READ)                                                                \
    X(__read_chk, transfer, GP_FILE_READ)                                                          \
    X(pread, transfer, GP_FILE_READ)                                                               \
    X(pread64, transfer, GP_FILE_READ)                                                             \
    X(__pread_chk, transfer, GP_FILE_READ)                                                         \
    X(__pread64_chk, transfer, GP_FILE_READ)                                                       \
    X(readv, transfer, GP_FILE_READ)                                                               \
    X(preadv, transfer, GP_FILE_READ)                                                              \
    X(preadv64, transfer, GP_FILE_READ)                                                            \
    X(preadv2, transfer, GP_FILE_READ)                                                             \
    X(preadv64v2, transfer, GP_FILE_READ)                                                          \
    X(write, transfer, GP_FILE_WRITE)                                                              \
    X(pwrite, transfer, GP_FILE_WRITE)                                                             \
    X(pwrite64, transfer, GP_FILE_WRITE)                                                           \
    X(writev, transfer, GP_FILE_WRITE)                                                             \
    X(pwritev, transfer, GP_FILE_WRITE)                                                            \
    X(pwritev64, transfer, GP_FILE_WRITE)                                                          \
    X(pwritev2, transfer, GP_FILE_WRITE)                                                           \
    X(pwritev64v2, transfer, GP_FILE_WRITE)                                                        \
    X(sendfile, copy, 0)                                                                           \
    X(sendfile64, copy, 0)                                                                         \
    X(splice, copy, 2)                                                                             \
    X(copy_file_range, copy, 2)                                                                    \
    X(fsync, sync_or_resize, true)                                                                 \
    X(fdatasync, sync_or_resize, true)                                                             \
    X(sync_file_range, sync_or_resize, true)                                                       \
    X(ftruncate, sync_or_resize, false)                                                            \
    X(ftruncate64, sync_or_resize, false)                                                          \
    X(fallocate, sync_or_resize, false)                                                            \
    X(fallocate64, sync_or_resize, false)                                                          \
    X(posix_fallocate, sync_or_resize, false)                                                      \
    X(posix_fallocate64, sync_or_resize, false)                                                    \
    X(close, close_one, a0)                                                                        \
    X(pclose, close_pipe, a0)                                                                      \
    X(dup2, replace_one, a1)                                                                       \
    X(dup3, replace_one, a1)                                                                       \
    X(close_range, close_many, a1)                                                                 \
    X(closefrom, close_many, ~0U)

enum { FILE_CALLS(GP_CALL_INDEX) CALL_COUNT };

static struct gp_replacement calls[CALL_COUNT];

#define FORWARD() ((gp_word_fn)call->replaced)(a0, a1, a2, a3, a4, a5)

/* A tool beneath us may pass a call on by another name, or write a log of its own. */
static GP_INLINE bool is_programs_call(void)
{
    return gp_io_is_programs() && !(unlikely(gp_current.frame) && gp_wraps_tool);
}

static GP_NOT_MPI long open_file(const struct gp_replacement *call, gp_word flags, GP_WORDS)
{
    bool counts = is_programs_call();
    struct gp_io_call c = counts ? gp_io_begins(0, GP_IN_IO) : (struct gp_io_call){0};
    int fd = (int)FORWARD();
    gp_forget_descriptors((unsigned)fd, (unsigned)fd);
    if (counts)
        gp_opened(fd, (flags & O_ACCMODE) != O_RDONLY, gp_io_ends(&c, call->name));
    return fd;
}

static GP_NOT_MPI long open_stream(const struct gp_replacement *call, gp_word mode, GP_WORDS)
{
    bool counts = is_programs_call();
    struct gp_io_call c = counts ? gp_io_begins(0, GP_IN_IO) : (struct gp_io_call){0};
    FILE *stream = (FILE *)FORWARD();
    int fd = stream ? stream->_fileno : -1;
    gp_forget_descriptors((unsigned)fd, (unsigned)fd);
    if (counts)
        gp_opened(fd, stream && strpbrk((const char *)mode, "wa+"), gp_io_ends(&c, call->name));
    return (long)stream;
}

static GP_INLINE long transfer(const struct gp_replacement *call, int direction, GP_WORDS)
{
    return is_programs_call() ? GP_TRANSFER((int)a0, direction, call->name, FORWARD()) : FORWARD();
}

/* The target is the first or the third argument. The time is the target's, if that is a file. */
static GP_NOT_MPI long copy(const struct gp_replacement *call, int target_at, GP_WORDS)
{
    if (!is_programs_call())
        return FORWARD();
    int from = gp_file_of((int)(target_at ? a0 : a1), false);
    int to = gp_file_of((int)(target_at ? a2 : a0), true);
    if (from < 0 && to < 0)
        return FORWARD();
    struct gp_io_call c = gp_io_begins(to >= 0 ? to : from, GP_IN_IO);
    long bytes = FORWARD();
    gp_transfer_ends(&c, to >= 0 ? GP_FILE_WRITE : GP_FILE_READ, bytes, call->name);
    if (from >= 0 && to >= 0)
        gp_file_moved(from, GP_FILE_READ, bytes > 0 ? (uint64_t)bytes : 0, 0);
    return bytes;
}

static GP_NOT_MPI long sync_or_resize(const struct gp_replacement *call, bool syncs, GP_WORDS)
{
    if (!is_programs_call())
        return FORWARD();
    struct gp_io_call c = gp_io_begins(gp_file_of((int)a0, true), GP_IN_IO);
    long result = FORWARD();
    uint64_t ticks = gp_io_ends(&c, call->name);
    if (c.file >= 0) {
        struct gp_file *file = gp_file_at(c.file);
        gp_add(&file->syncs, syncs);
        gp_add(syncs ? &file->sync_ticks : &file->open_ticks, ticks);
    }
    return result;
}

static GP_NOT_MPI long close_one(const struct gp_replacement *call, gp_word fd, GP_WORDS)
{
    return GP_CLOSE((int)fd, call->name, FORWARD());
}

/* glibc closes the descriptor out of our sight, and then waits for the child. */
static GP_NOT_MPI long close_pipe(const struct gp_replacement *call, gp_word stream, GP_WORDS)
{
    unsigned fd = stream ? (unsigned)((FILE *)stream)->_fileno : ~0U;
    bool counts = is_programs_call();
    struct gp_io_call c = counts ? gp_io_begins(GP_CHANNEL, GP_IN_AWAIT) : (struct gp_io_call){0};
    long result = FORWARD();
    gp_forget_descriptors(fd, fd);
    if (counts)
        gp_io_ends(&c, call->name);
    return result;
}

static GP_NOT_MPI long replace_one(const struct gp_replacement *call, gp_word fd, GP_WORDS)
{
    long result = FORWARD();
    gp_forget_descriptors((unsigned)fd, (unsigned)fd);
    return result;
}

static GP_NOT_MPI long close_many(const struct gp_replacement *call, gp_word last, GP_WORDS)
{
    gp_forget_descriptors((unsigned)a0, (unsigned)last);
    return FORWARD();
}

#define WRAP(name, wrapper, value)                                                                 \
    static GP_NOT_MPI long wrap_##name(GP_WORDS)                                                   \
    {                                                                                              \
        return wrapper(&calls[CALL_##name], value, a0, a1, a2, a3, a4, a5);                        \
    }
FILE_CALLS(WRAP)

#define PREPARE(function, ...)                                                                     \
    calls[CALL_##function] = (struct gp_replacement){.name = #function, .ours = wrap_##function};

void gp_wrap_file_calls(void)
{
    FILE_CALLS(PREPARE)
    gp_wrap_glibc(calls, CALL_COUNT, GP_WRAP_TOOL);
}

const void *gp_file_call_behind(const void *address, const char **name)
{
    return gp_wrapped_by(calls, CALL_COUNT, address, name);
}
