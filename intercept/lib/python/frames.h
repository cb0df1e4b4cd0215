#pragma once
#include "python/memory.h"

/* A thread's Python frames, innermost first. */
struct gp_python_stack {
    uint32_t count;
    bool cut; /* there are further ones */
    struct gp_readable pages_of_frames, pages_of_code;
    /* What the kernel has copied of the interpreter's memory, and from where. */
    uintptr_t copy[64], copy_start, copy_end;
    struct gp_python_frame frames[GP_MAX_PYTHON_FRAMES];
};

/* Reads the calling thread's frames, whose heights count from an address on its stack. It relies on
 * the pages that s lists, and adds to them. Safe in a signal handler. */
void gp_read_python(struct gp_python_stack *s, uintptr_t base);
