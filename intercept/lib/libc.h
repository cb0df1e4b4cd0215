#pragma once
#include <signal.h>

#include "base.h"

/* Looks up the functions that libc.c interposes, so that they need no lock later. */
void gp_libc_resolve(void);
/* The real sigaction and pthread_sigmask. */
int gp_sigmask(int how, const sigset_t *set, sigset_t *old);
int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old);
