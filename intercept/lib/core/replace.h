#pragma once
#include "core/image.h"

/* One of our functions that takes the place of a library's. */
struct gp_replacement {
    const char *name;
    const void *ours;
    const void *replaced; /* set to the library's own, if that has been replaced */
    bool settled;         /* gp_wrap has found the definition */
};

/* Replaces every version of glibc's functions, unless another library's lies between. */
void gp_replace_in_glibc(struct gp_replacement *list, size_t count);
/* Makes the program's own definition of a name, if it exports one, stand for a function. */
void gp_replace_in_program(const char *name, const void *ours);

/* Puts ours before the first library's definition of each name, to which they must forward. So a
 * tool that has those names too lies beneath us, and finds what it would without us. Older versions
 * of a function stay as they are. */
void gp_wrap(struct gp_replacement *list, size_t count, bool only_glibc);
/* The two steps of that, for a given library. */
void gp_wrap_in(struct gp_patch *patch, struct gp_replacement *replacement);
void gp_replace_references(size_t first_image, const struct gp_replacement *list, size_t count);
/* For the hook function_behind. */
const void *gp_wrapped_by(const struct gp_replacement *list, size_t count, const void *address,
                          const char **name);

/* Any function that takes words and returns one. */
typedef long (*gp_word_fn)(gp_word, ...);
