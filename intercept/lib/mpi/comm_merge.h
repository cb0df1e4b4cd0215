#pragma once
#include "mpi/comm_table.h"

/* What gp_comm_table_add does, after merging freed communicators if that is due. */
uint16_t gp_comm_merge_and_add(const struct gp_comm *record);
