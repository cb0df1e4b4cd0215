/* What the library asks of the kernel directly. All but gp_under_valgrind is safe in a signal
 * handler.
 *
 * libc's own functions would not do. Sanitizers and other tools replace them, some are cancellation
 * points, and newer headers give others names that an older glibc lacks. */
#pragma once
#include <sys/stat.h>

#include "core/base.h"

enum { GP_SMALLEST_PAGE = 4096 };

uint64_t gp_clock_nanos(clockid_t clock);
/* The period of the kernel's tick in nanoseconds, or 0 if it is not known. */
uint64_t gp_tick_nanos(void);

bool gp_stat(int fd, struct stat *status);

/* Returns how many bytes from an address on can be read without a fault, up to size. */
size_t gp_readable_size(uintptr_t from, size_t size);
/* Has the kernel copy memory that another thread may unmap. Returns whether all was there. */
bool gp_copy_if_mapped(void *to, uintptr_t from, size_t size, uint32_t thread);

/* Blocks every signal in this thread, glibc's own too, and returns the mask to restore. */
uint64_t gp_block_signals(void);
void gp_restore_signals(uint64_t mask);

/* Reads the decimal digits after any blanks, and sets *end unless end is NULL. Returns -1 if there
 * are none. */
int64_t gp_parse_number(const char *text, const char **end);

/* Valgrind has signal frames and threads of its own, and a thread's CPU time there is its
 * emulator's. */
bool gp_under_valgrind(void);

/* Runs a function on another stack, in a clone that shares our memory, and waits until that execs
 * or exits. The function must do one of those. Signals must be blocked. Returns the clone's ID, or
 * minus an error. */
long gp_run_clone(long flags, char *stack_top, void (*function)(void *), void *data);
/* Marks such a function. Sanitizers know nothing of the clone. */
#define GP_UNSANITIZED __attribute__((no_sanitize_address, no_sanitize_thread))
