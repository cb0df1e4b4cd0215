#pragma once
#include "base.h"

/* Starts recording if the process has MPI, once. Says whether it records. */
bool gp_attach(void);
/* Asks the collector to save this rank's records, and waits a bounded time. */
void gp_hand_over(char message);
