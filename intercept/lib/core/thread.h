#pragma once
#include "core/base.h"

/* What the creator of a thread has prepared. A helper is one of MPI's own threads. */
struct gp_new_thread {
    char *signal_stack;
    size_t stack_size;
    bool helper;
};

/* Gives the calling thread a record and tells the sources. The first is for a thread that has run
 * none of the program's code, and allocates nothing. The second does nothing if that is done. */
void gp_thread_begins(const struct gp_new_thread *thread);
void gp_thread_register(void);
