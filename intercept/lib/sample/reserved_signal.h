#pragma once
#include "core/signal_stack.h"

/* Installs the handler for a signal that the program cannot use. Returns that signal, or 0. The
 * answer changes once, when the process gets its second thread. */
int gp_claim_signal(gp_handler handler);
/* Lets the signal reach the calling thread, whatever mask that has inherited. */
void gp_unblock_signal(int number);
/* For the handler: gives glibc a signal that was not sent for us. */
void gp_pass_on_signal(int number, siginfo_t *info, void *context);
