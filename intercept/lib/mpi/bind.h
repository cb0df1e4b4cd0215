#pragma once
#include "core/base.h"

enum gp_binding {
    GP_PROFILED,
    /* These belong to another library than the profiled one. A stub's is not missed, nor is one
     * that goes on to another. */
    GP_MISSED,
    GP_PASSED_ON,
};

/* Finds the function that an entry point stands for, and says whose it is. */
enum gp_binding gp_bind(unsigned number, gp_fn *next);

/* internal_call.c: says whether a call made during another is the MPI library's own doing. */
bool gp_is_internal(unsigned number, uintptr_t site, gp_fn outer, unsigned outer_function);
