#pragma once
#include "mpi/call.h"

/* Reads GPROF_MPI_PCONTROL, at the end of init. */
void gp_regions_start(void);
/* After MPI_Pcontrol. The program may never have passed the last two arguments. */
void gp_pcontrol(const struct gp_call *c, int level, gp_word word, gp_word name);
void gp_pcontrol_fortran(gp_word level, gp_word word, gp_word name_or_length);
