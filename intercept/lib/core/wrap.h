/* Puts functions of ours before a library's, to which they forward. Older versions of a function
 * stay as they are. */
#pragma once
#include "core/replace.h"

/* What to do where a tool such as Darshan or a sanitizer has wrapped a function of glibc's. */
enum gp_beside_tool {
    GP_WRAP_TOOL, /* it then lies beneath us, and finds what it would without us */
    GP_LEAVE_TO_TOOL
};

void gp_wrap_glibc(struct gp_replacement *list, size_t count, enum gp_beside_tool beside_tool);
/* Wraps one definition. The references that are bound to it remain to be replaced. */
void gp_wrap_in(struct gp_patch *patch, struct gp_replacement *replacement);
/* For the hook function_behind. */
const void *gp_wrapped_by(const struct gp_replacement *list, size_t count, const void *address,
                          const char **name);

/* Whether some wrapper forwards to a tool, which may call another wrapper in turn. */
GP_EXTERN bool gp_wraps_tool;

/* Any function that takes words and returns one, and the parameters of a wrapper for such. */
typedef long (*gp_word_fn)(gp_word, ...);
#define GP_WORDS gp_word a0, gp_word a1, gp_word a2, gp_word a3, gp_word a4, gp_word a5
/* Numbers the functions in a list of them. */
#define GP_CALL_INDEX(name, ...) CALL_##name,
