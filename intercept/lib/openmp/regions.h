/* The table of parallel regions. */
#pragma once
#include "core/base.h"

/* Returns the row of a region that the calling thread opens. */
uint16_t gp_parallel_row(uintptr_t site, uintptr_t body, bool nested);

/* One finished call, in ticks. Its work and its MPI are summed over its threads. */
struct gp_parallel_call {
    uint64_t ticks, busiest, worked, mpi, threads;
};

void gp_parallel_add(uint16_t row, const struct gp_parallel_call *call);

/* As recording starts. */
void gp_parallel_reset(void);
