/* The table of parallel regions. */
#pragma once
#include "core/base.h"

/* Returns the row of a region that the calling thread opens. */
uint16_t gp_parallel_row(uintptr_t site, uintptr_t body, bool nested);

/* Counts a call that begins now, and says whether it is the row's first. */
bool gp_parallel_begins(uint16_t row, uint64_t now);

/* A stretch of one call, in ticks. Its work, its MPI and its locks are summed over its threads. */
struct gp_parallel_part {
    uint64_t ticks, busiest, worked, mpi, locked;
    uint64_t longest_mpi; /* of any one thread */
};

/* If the call goes on, open_since is the end of the part, and else 0. */
void gp_parallel_add(uint16_t row, const struct gp_parallel_part *part, uint64_t threads,
                     uint64_t open_since);

/* As recording starts. */
void gp_parallel_reset(void);
