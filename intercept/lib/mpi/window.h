#pragma once
#include "mpi/call.h"

/* After each of a window's synchronisation calls has succeeded. A flag is an address, or 0. */
void gp_window_posted(struct gp_call *c, gp_handle group);
void gp_window_started(struct gp_call *c, gp_handle group);
void gp_window_completed(struct gp_call *c);
void gp_window_waited(struct gp_call *c, gp_word flag);
/* A lock, unlock or flush at one target. */
void gp_window_accessed(struct gp_call *c);

/* MPI may now give a group's handle to another. */
void gp_group_freeing(void);
