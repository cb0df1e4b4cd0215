#pragma once
#include "base.h"

/* A symbol is one spelling of one function. */
#define GP_SYMBOL(function, spelling) ((unsigned)(function) << GP_SPELLING_BITS | (spelling))
#define GP_FUNCTION_OF(symbol) ((uint16_t)((symbol) >> GP_SPELLING_BITS))
#define GP_IS_PROFILING_NAME(symbol) ((symbol)&1)

/* What to record when a Fortran call does not reach the C interface. */
enum gp_class { GP_UNCOUNTED, GP_COUNTED, GP_HAS_BYTES };

struct gp_function {
    char name[31];
    uint8_t class;
};

/* An entry point that the library does not export. */
struct gp_redirect {
    const void *entry;
    unsigned symbol;
};

GP_EXTERN const struct gp_function gp_functions[GP_FUNCTIONS];
GP_EXTERN const struct gp_redirect gp_redirects[];

/* For each symbol, the definition that the program would call without us. */
GP_EXTERN gp_fn gp_next[GP_SYMBOL(GP_FUNCTIONS, 0)];

/* Returns gp_next[symbol], looking it up if need be; NULL if nothing defines it. */
gp_fn gp_bind(unsigned symbol);
/* Returns the first definition of a function that we do not wrap, or of a variable. */
void *gp_find(const char *name);
/* Returns the definition of a libc function that comes after ours. */
void *gp_find_next(const char *name);
/* Sends the functions that we do not export to our entry points. */
bool gp_redirect_optional(void);
/* For a process without MPI: resets to null the weak references that found us. */
void gp_hide_from_weak_references(void);

static inline bool gp_is_our_code(uintptr_t address)
{
    GP_EXTERN const char __ehdr_start[], __etext[]; /* from the linker */
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

/* Says whether a call made during another is the MPI library's own doing. */
bool gp_is_internal(unsigned symbol, uintptr_t site, gp_fn outer, unsigned outer_function);

/* The real function, for our own queries. */
#define GP_PMPI(name) gp_bind(GP_SYMBOL(GP_FN_##name, 1))
