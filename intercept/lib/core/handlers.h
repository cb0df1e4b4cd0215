#pragma once
#include <signal.h>

#include "core/image.h"

/* From now on, and for those that are installed already, the program's handlers run on the stack
 * that they would have without ours. */
void gp_handlers_start(void);
/* Visits each object as it is loaded. */
bool gp_note_go_code(const struct gp_image *image, void *unused);

/* What sigaction does. */
int gp_change_action(int number, const struct sigaction *action, struct sigaction *old);
/* After signal or one of its like has returned the old handler: returns the program's own. */
sighandler_t gp_handler_changed(int number, sighandler_t old);
