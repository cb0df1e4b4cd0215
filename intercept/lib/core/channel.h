#pragma once
#include <sys/types.h>

#include "core/base.h"

/* A descriptor that the program may close, and whose number it may then reuse. */
struct gp_descriptor {
    int fd;
    dev_t device;
    ino_t inode;
};

/* Takes over fd, and moves it away from the numbers that the program expects. */
bool gp_descriptor_take(struct gp_descriptor *d, int fd);
bool gp_descriptor_valid(const struct gp_descriptor *d);
void gp_descriptor_close(struct gp_descriptor *d);

/* Connects to this node's collector, which it starts if there is none.
 * Returns NULL, or what failed, with errno set. */
const char *gp_channel_open(struct gp_descriptor *channel);

enum gp_answer { GP_ANSWERED, GP_SILENT, GP_GONE, GP_NOT_ASKED };

/* Sends a message, and prints the answer's text and any banner before it. Unless fds is NULL it
 * is two descriptors to send along, of which the second may be -1. */
enum gp_answer gp_channel_ask(const struct gp_descriptor *channel, char message, const int *fds,
                              int timeout_ms);

/* Sends a message that gets no answer, if it can be sent at once. Safe in a signal handler. */
void gp_channel_post(const struct gp_descriptor *channel, char message);
