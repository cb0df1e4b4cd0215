#pragma once
#include "mpi/functions.h"

/* A symbol is one spelling of one function. It has GP_COPIES entry points, one for each of its
 * definitions: two MPI libraries, or a tool and its MPI, define the same names. The number of an
 * entry point has the copy above the symbol. */
#define GP_SYMBOL(function, spelling) ((unsigned)(function) << GP_SPELLING_BITS | (spelling))
#define GP_SYMBOL_OF(number) ((number) & ((1U << GP_SYMBOL_BITS) - 1))
#define GP_FUNCTION_OF(number) ((uint16_t)(GP_SYMBOL_OF(number) >> GP_SPELLING_BITS))
#define GP_IS_PROFILING_NAME(number) ((number)&1)

enum { GP_NUMBERS = GP_COPIES << GP_SYMBOL_BITS, GP_NAME_SIZE = 64 };

void gp_symbol_name(unsigned number, char name[GP_NAME_SIZE]);
