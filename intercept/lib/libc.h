#pragma once
#include <signal.h>

#include "base.h"

/* Looks up the functions that libc.c interposes, so that they need no lock later. */
void gp_libc_resolve(void);
/* Has libraries that look in libc first, as under RTLD_DEEPBIND, find ours there. */
void gp_libc_redirect(void);
/* The real sigaction. */
int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old);
