#pragma once
#include <signal.h>

#include "base.h"

/* Looks up the functions that libc.c interposes, so that they need no lock later. */
void gp_libc_resolve(void);
/* Puts ours in their places in glibc itself. Says whether the real sigaction is glibc's. */
bool gp_libc_redirect(void);
/* The real sigaction. */
int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old);
