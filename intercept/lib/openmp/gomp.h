/* The entry points of gomp_entries.S. */
#pragma once

#define GP_GOMP_ENTRY_SIZE 32
/* For each of so many copies of libgomp, each of four wrappers has room for so many functions. */
#define GP_GOMP_COPIES 4
#define GP_GOMP_GROUP 24
#define GP_GOMP_TASK_BITS 11

#ifndef __ASSEMBLER__
#include "core/base.h"

void gp_wrap_libgomp(size_t first_image);
const void *gp_libgomp_behind(const void *address, const char **name);
#endif
