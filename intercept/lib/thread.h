#pragma once
#include "base.h"

/* Gives the calling thread a record and starts sampling it, unless that is done.
 * A helper is one of MPI's own threads. */
void gp_thread_register(bool helper);
