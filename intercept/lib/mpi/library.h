#pragma once
#include "mpi/functions.h"

/* The MPI library that is profiled, or NULL. bind.c chooses it. */
GP_EXTERN const struct gp_provider *gp_profiled;

/* Returns a function or variable of the profiled MPI library, or NULL. */
void *gp_find(const char *name);

/* The profiled library's own function, for our queries. */
gp_fn gp_real(unsigned function);
#define GP_PMPI(name) gp_real(GP_FN_##name)
