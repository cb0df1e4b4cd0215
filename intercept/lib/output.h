#pragma once
#include "base.h"

/* Writes to one of the program's own streams. Returns 0 or an errno value. */
int gp_write_output(int fd, const char *text, size_t length);

/* Writes the next part of the banner to descriptor 1 or 2. After a failure, it drops the rest. */
void gp_write_banner(int fd, const char *text, size_t length);
