/* Times one call on a file. All of this is safe in a signal handler, and keeps errno. */
#pragma once
#include "io/descriptors.h"
#include "state/wait.h"

struct gp_io_call {
    int file;
    uint8_t state; /* that the thread has been put in, or GP_IN_WORK */
    uint64_t start;
};

static GP_INLINE bool gp_io_is_programs(void)
{
    return likely(gp_load_relaxed(gp_counts_io)) && gp_acts_for_program();
}

/* These two go around the call, in its wrapper. The second returns its ticks. */
static GP_INLINE struct gp_io_call gp_io_begins(int file, uint8_t state)
{
    if (unlikely(!gp_can_wait(GP_FRAME)))
        return (struct gp_io_call){file, GP_IN_WORK, gp_ticks()};
    gp_wait_begins(state, GP_FRAME);
    return (struct gp_io_call){file, state, 0};
}

static GP_INLINE uint64_t gp_io_ends(const struct gp_io_call *c, const char *name)
{
    if (unlikely(c->state == GP_IN_WORK))
        return gp_sub_or_zero(gp_ticks(), c->start);
    return gp_wait_ends(c->state, GP_FRAME, name);
}

/* Makes a call of the program's that reads or writes a descriptor, and returns the bytes or -1. One
 * on a pipe or a socket waits for another process. */
#define GP_TRANSFER(fd, direction, name, call)                                                     \
    ({                                                                                             \
        int file_ = gp_file_of(fd, (direction) == GP_FILE_WRITE);                                  \
        long bytes_;                                                                               \
        if (unlikely(file_ < 0 && file_ != GP_CHANNEL)) {                                          \
            bytes_ = (call);                                                                       \
        } else {                                                                                   \
            struct gp_io_call c_ = gp_io_begins(file_, file_ < 0 ? GP_IN_AWAIT : GP_IN_IO);        \
            bytes_ = (call);                                                                       \
            gp_transfer_ends(&c_, direction, bytes_, name);                                        \
        }                                                                                          \
        bytes_;                                                                                    \
    })

static GP_INLINE void gp_transfer_ends(const struct gp_io_call *c, int direction, long bytes,
                                       const char *name)
{
    uint64_t ticks = gp_io_ends(c, name);
    if (c->file < 0)
        return;
    gp_file_moved(c->file, direction, bytes > 0 ? (uint64_t)bytes : 0, ticks);
    enum { SMALLEST_BUFFER = 1024 };
    if (!gp_current.file || (!gp_current.file_had_buffer && bytes >= SMALLEST_BUFFER)) {
        gp_current.file = (uint16_t)(c->file + 1);
        gp_current.file_had_buffer = bytes >= SMALLEST_BUFFER;
    }
}

/* After a call that has returned a new descriptor, or -1. */
static inline void gp_opened(int fd, bool for_writing, uint64_t ticks)
{
    int file = gp_learn_descriptor(fd, for_writing);
    if (file >= 0) {
        gp_add(&gp_file_at(file)->opens, 1);
        gp_add(&gp_file_at(file)->open_ticks, ticks);
    }
}

/* Makes a call that closes a descriptor, and returns its result. Another thread may get the number
 * before it has returned. */
#define GP_CLOSE(fd, name, call)                                                                   \
    ({                                                                                             \
        int file_ = gp_known_file(fd);                                                             \
        long result_;                                                                              \
        gp_forget_descriptors((unsigned)(fd), (unsigned)(fd));                                     \
        if (file_ < 0 || !gp_io_is_programs()) {                                                   \
            result_ = (call);                                                                      \
        } else {                                                                                   \
            struct gp_io_call c_ = gp_io_begins(file_, GP_IN_IO);                                  \
            result_ = (call);                                                                      \
            gp_add(&gp_file_at(file_)->open_ticks, gp_io_ends(&c_, name));                         \
        }                                                                                          \
        result_;                                                                                   \
    })
