#pragma once
#include "core/base.h"

/* Whether MPI_COMM_WORLD may be used. */
GP_EXTERN bool gp_world_open;

/* The first also notes the rank and size. The second takes the address of the handle. */
void gp_session_opened(gp_handle handle);
void gp_session_closing(gp_word session);

/* Gives the group whose ranks are world ranks, or leaves 0.
 * Returns true if the caller must free it. */
bool gp_world_group(gp_handle *group);
