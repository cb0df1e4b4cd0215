#pragma once
#include "core/channel.h"

enum { GP_COLLECTOR_WAIT_MS = 10000 };

/* Starts recording, once, if a source wants it or the process is the user's own program.
 * Says whether it records, and if so registers the calling thread. */
bool gp_attach(void);
/* The same, but it starts nothing once our constructor has decided against it. */
bool gp_attached_early(void);
bool gp_is_recording(void);
/* Maps a part of the shared memory that lies behind the segment. Returns NULL on failure. */
void *gp_map_shared(size_t offset, size_t size);
/* Sends a message and waits for the answer. It asks nothing while another thread is asking. */
enum gp_answer gp_ask_collector(char message, int timeout_ms);
/* Asks for the samples to be read, without waiting. Safe in a signal handler. */
void gp_wake_collector(void);
/* Asks the collector to save this rank's records, and waits a bounded time. */
void gp_hand_over(char message);
