#pragma once
#include <signal.h>

#include "base.h"

/* From now on, and for those that are installed already, the program's handlers run on the stack
 * that they would have without ours. */
void gp_handlers_start(void);

/* What sigaction does. */
int gp_change_action(int number, const struct sigaction *action, struct sigaction *old);
/* Returns the program's own handler for one that the kernel had. */
sighandler_t gp_programs_handler(int number, sighandler_t installed);
