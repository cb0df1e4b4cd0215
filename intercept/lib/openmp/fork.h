#pragma once
#include "core/base.h"

/* The function that the thread has just asked LLVM's or Intel's runtime to run in parallel, or 0.
 */
GP_EXTERN GP_THREAD_LOCAL uintptr_t gp_forked_body;

void gp_wrap_forks(size_t first_image);
const void *gp_fork_behind(const void *address, const char **name);
