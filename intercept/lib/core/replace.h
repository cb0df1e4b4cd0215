#pragma once
#include "core/base.h"

/* One of our functions that takes the place of glibc's. */
struct gp_replacement {
    const char *name;
    const void *ours;
    /* Set to glibc's own. It stays NULL if there is none, or another library's lies between. */
    const void *replaced;
};

void gp_replace_in_glibc(struct gp_replacement *list, size_t count);
/* Makes the program's own definition of a name, if it exports one, stand for a function. */
void gp_replace_in_program(const char *name, const void *ours);
