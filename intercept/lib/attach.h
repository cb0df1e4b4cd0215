#pragma once
#include "base.h"

/* Starts recording, once, if the process has MPI or is the user's own program.
 * Says whether it records, and if so registers the calling thread. */
bool gp_attach(void);
/* The same, but it starts nothing once our constructor has decided against it. */
bool gp_attached_early(void);
/* role.c: whether `run` or a launcher started this very process, and it is no shell or launcher. */
bool gp_is_users_program(void);
/* Maps a part of the shared memory that lies behind the segment. Returns NULL on failure. */
void *gp_share_more(size_t offset, size_t size);
/* Tells the user of a problem, once for each node. */
void gp_complain(const char *what, const char *problem, int error);
/* Waits a bounded time for the collector to read the samples. */
void gp_ask_drain(void);
/* Waits a bounded time for the collector to say whether and how GPUs are traced. */
void gp_ask_about_gpu(void);
/* Asks for the samples to be read, without waiting. Safe in a signal handler. */
void gp_wake_collector(void);
/* Asks the collector to save this rank's records, and waits a bounded time. */
void gp_hand_over(char message);
