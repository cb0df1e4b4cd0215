#pragma once
#include "base.h"

/* One of our functions that takes the place of glibc's. */
struct gp_stand_in {
    const char *name;
    const void *ours;
    /* Set to glibc's own. It stays NULL if there is none, or another library's lies between. */
    const void *replaced;
};

void gp_stand_in_for_glibc(struct gp_stand_in *list, size_t count);
/* Makes the program's own definition of a name, if it exports one, stand for a function. */
void gp_stand_in_for_program(const char *name, const void *ours);
