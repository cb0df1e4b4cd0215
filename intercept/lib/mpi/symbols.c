/* The names of MPI's symbols. Takes no lock and allocates nothing. */
#include "mpi/symbols.h"

_Static_assert(GP_FUNCTIONS <= GP_MAX_FUNCTIONS, "raise layout.MaxFunctions");
_Static_assert(GP_SYMBOL(GP_FUNCTIONS, 0) <= 1 << GP_SYMBOL_BITS, "raise symbolBits");

void gp_symbol_name(unsigned number, char name[GP_NAME_SIZE])
{
    static const struct {
        char prefix[8], suffix[16];
    } spellings[] = {GP_SPELLINGS};
    unsigned i = number & ((1U << GP_SPELLING_BITS) - 1);
    char *stem = stpcpy(name, spellings[i].prefix);
    stpcpy(stpcpy(stem, gp_functions[GP_FUNCTION_OF(number)].name), spellings[i].suffix);
    if (name[0] == 'm')
        *stem += 'a' - 'A';
}
