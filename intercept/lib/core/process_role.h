#pragma once
#include <stdbool.h>

/* Whether `run` or a launcher started this very process, and it is no shell or launcher. */
bool gp_is_users_program(void);
