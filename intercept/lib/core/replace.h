#pragma once
#include "core/image.h"

/* One of our functions that takes the place of a library's. */
struct gp_replacement {
    const char *name;
    const void *ours;
    const void *replaced; /* set to the library's own, if that has been replaced */
    bool found;           /* gp_wrap need look no further */
};

/* Replaces every version of glibc's functions, unless another library's lies between. */
void gp_replace_in_glibc(struct gp_replacement *list, size_t count);
/* Makes the program's own definition of a name, if it exports one, stand for a function. */
void gp_replace_in_program(const char *name, const void *ours);
/* Turns the references that are bound to replaced functions, from some object on, to ours. */
void gp_replace_references(size_t first_image, const struct gp_replacement *list, size_t count);

bool gp_is_glibc(const struct gp_image *image);
