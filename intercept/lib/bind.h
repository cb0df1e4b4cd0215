#pragma once
#include "base.h"

/* A symbol is one spelling of one function. It has GP_COPIES entry points, one for each of its
 * definitions: two MPI libraries, or a tool and its MPI, define the same names. The number of an
 * entry point has the copy above the symbol. */
#define GP_SYMBOL(function, spelling) ((unsigned)(function) << GP_SPELLING_BITS | (spelling))
#define GP_SYMBOL_OF(number) ((number) & ((1U << GP_SYMBOL_BITS) - 1))
#define GP_FUNCTION_OF(number) ((uint16_t)(GP_SYMBOL_OF(number) >> GP_SPELLING_BITS))
#define GP_IS_PROFILING_NAME(number) ((number)&1)

enum { GP_NUMBERS = GP_COPIES << GP_SYMBOL_BITS, GP_NAME_SIZE = 64 };

/* Uncounted calls begin and end a rank. The others differ in what is lost when a Fortran call does
 * not reach the C interface. A local call neither sends nor waits. */
enum gp_class { GP_UNCOUNTED, GP_LOCAL, GP_COUNTED, GP_HAS_BYTES };

struct gp_function {
    char name[31];
    uint8_t class;
};

GP_EXTERN const struct gp_function gp_functions[GP_FUNCTIONS];
/* The symbols, in the order of their entry points. */
GP_EXTERN const uint16_t gp_symbols[GP_SYMBOLS];

/* For each entry point whose calls are recorded, the function that it stands for. It is NULL until
 * gp_bind has been asked. */
GP_EXTERN gp_fn gp_next[GP_NUMBERS];

enum gp_binding {
    GP_PROFILED,
    /* These belong to another library than the profiled one. A stub's is not missed, nor is one
     * that goes on to another. */
    GP_MISSED,
    GP_PASSED_ON,
};

/* Finds the function that an entry point stands for, and says whose it is. */
enum gp_binding gp_bind(unsigned number, gp_fn *next);

void gp_spell(unsigned number, char name[GP_NAME_SIZE]);

/* Returns a function or variable of the profiled MPI library, or NULL. */
void *gp_find(const char *name);
/* Returns the definition of a libc function that comes after ours. */
void *gp_find_next(const char *name);

/* The profiled library's own function, for our queries. */
gp_fn gp_real(unsigned function);
#define GP_PMPI(name) gp_real(GP_FN_##name)

static inline bool gp_is_our_code(uintptr_t address)
{
    GP_EXTERN const char __ehdr_start[], __etext[]; /* from the linker */
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}

/* internal_call.c: says whether a call made during another is the MPI library's own doing. */
bool gp_is_internal(unsigned number, uintptr_t site, gp_fn outer, unsigned outer_function);
