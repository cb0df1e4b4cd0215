#pragma once

/* For a source that takes signals. Puts our functions in their places in glibc itself, so that no
 * thread and no handler of the program escapes them. */
void gp_libc_redirect(void);
