#pragma once
#include "core/base.h"

enum { GP_MAX_TEXT = 2048 };

/* In our constructor. */
void gp_note_closed_streams(void);
/* Returns poll's events, or 0 once the monotonic clock has reached the deadline. */
int gp_await(int fd, short events, uint64_t deadline);
/* Writes one line to stderr. */
void gp_print(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Tells the user of a problem, once for each node. */
void gp_warn(const char *what, const char *problem, int error);
/* Writes the next part of the banner to descriptor 1 or 2. After a failure, it drops the rest. */
void gp_write_banner(int fd, const char *text, size_t length);
