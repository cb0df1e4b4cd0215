/* The table of files. Any thread or signal handler may count. */
#pragma once
#include "core/base.h"

/* Returns the index of a file, which it lists if need be. A relative path counts from the current
 * folder. */
uint16_t gp_file_named(const char *path, bool for_writing);

/* What a descriptor leads to, if that is no file of the table. */
enum {
    GP_NO_FILE = -1,    /* a folder, or nothing */
    GP_CHANNEL = -2,    /* a pipe, a socket or a device */
    GP_PSEUDO_FILE = -3 /* one of /proc, for example */
};

/* Asks the kernel, and returns one of those or the index of a file. */
int gp_file_behind(int fd, bool for_writing);

static inline struct gp_file *gp_file_at(int index)
{
    return &gp_shared->io.files[index];
}

static inline void gp_file_moved(int file, int direction, uint64_t bytes, uint64_t ticks)
{
    struct gp_transfers *t = &gp_file_at(file)->transfers[direction];
    uint64_t class =
        bytes ? gp_min((65 - __builtin_clzll(bytes)) / 2, GP_FILE_SIZE_CLASSES - 1) : 0;
    gp_add(&t->bytes, bytes);
    gp_add(&t->calls[class], 1);
    gp_add(&t->ticks[class], ticks);
}

struct gp_file_totals gp_files_sum(void);

/* As recording starts. */
void gp_files_start(void);
