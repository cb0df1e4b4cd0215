#pragma once
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>

#include "core/base.h"

/* The definitions that come after those of libc.c: libc's own, or another tool's. */
GP_EXTERN struct gp_real_libc {
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
    int (*sigaction)(int, const struct sigaction *, struct sigaction *);
    sighandler_t (*signal)(int, sighandler_t), (*sysv_signal)(int, sighandler_t);
    sighandler_t (*sigset)(int, sighandler_t);
    void (*checked_longjmp)(sigjmp_buf, int);
    int (*dladdr)(const void *, Dl_info *);
    int (*dlclose)(void *);
} gp_libc;

/* Looks them up, the first time, so that they need no lock later. */
void gp_libc_resolve(void);
/* The real sigaction. */
int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old);
