#pragma once
#include "python/memory.h"

/* Gives the number of a code object in the catalog, which is 0 if that is full. Returns false if
 * there is no code object at the address. */
bool gp_number_code(const struct gp_python_layout *l, struct gp_readable *r, uintptr_t code,
                    uint32_t *number);
