/* Remembers what each descriptor leads to. One that was opened out of our sight is looked up when
 * it is first used. All of this is safe in a signal handler. */
#pragma once
#include "io/files.h"

enum { GP_KNOWN_DESCRIPTORS = 1 << 16, GP_DESCRIPTOR_BIAS = 4 };

/* What gp_file_behind has returned, plus the bias, or 0. */
GP_EXTERN uint16_t gp_descriptors[GP_KNOWN_DESCRIPTORS];
/* Whether this process counts its I/O. */
GP_EXTERN bool gp_counts_io;

int gp_learn_descriptor(int fd, bool for_writing);

/* Returns GP_NO_FILE for a descriptor that has not been looked up. */
static inline int gp_known_file(int fd)
{
    int known = (unsigned)fd < GP_KNOWN_DESCRIPTORS ? gp_load_relaxed(gp_descriptors[fd]) : 0;
    return known ? known - GP_DESCRIPTOR_BIAS : GP_NO_FILE;
}

static inline int gp_file_of(int fd, bool for_writing)
{
    int known = (unsigned)fd < GP_KNOWN_DESCRIPTORS ? gp_load_relaxed(gp_descriptors[fd]) : 0;
    return likely(known) ? known - GP_DESCRIPTOR_BIAS : gp_learn_descriptor(fd, for_writing);
}

void gp_forget_descriptors(unsigned first, unsigned last);
