#pragma once
#include "core/base.h"

/* count times the size of type, which a successful call has shown to be valid. */
uint64_t gp_bytes(int64_t count, gp_handle type);

void gp_type_committed(gp_word pointer);
void gp_type_freeing(gp_word pointer);
/* Whether a type has been committed or used, and not freed. Of very many, some are forgotten. */
bool gp_type_known(gp_handle type);
