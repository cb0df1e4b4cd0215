#pragma once
#include "mpi/provider.h"
#include "mpi/symbols.h"

/* For each entry point whose calls are recorded, the function that it stands for. It is NULL until
 * gp_bind has been asked. */
GP_EXTERN gp_fn gp_next[GP_NUMBERS];

/* Takes the objects from an index in the loader's list on. Meeting one again changes nothing. */
void gp_redirect_loaded(size_t first);
void gp_forget_unloaded(void);
/* Counts a loss if the system has forbidden a change, once there is a segment to count it in. */
void gp_note_redirect_failure(void);

/* Gives the function that an entry point stands for, and returns the object that defines it. */
const struct gp_provider *gp_definition(unsigned number, gp_fn *function);
/* If the address is an entry point, returns that function and sets *name unless name is NULL. */
const void *gp_function_behind(const void *address, const char **name);
