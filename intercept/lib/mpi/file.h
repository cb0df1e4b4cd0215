#pragma once
#include "mpi/object.h"

/* What a call of MPI-IO does to its file. */
enum gp_access {
    GP_ACCESS_NO_FILE,
    GP_ACCESS_OPEN,
    GP_ACCESS_READ,
    GP_ACCESS_WRITE,
    GP_ACCESS_READING, /* a part of a read whose bytes are counted elsewhere */
    GP_ACCESS_WRITING,
    GP_ACCESS_SYNC,
    GP_ACCESS_OTHER,
};

/* Before the call, once its handle has been looked up. */
static inline void gp_accesses(struct gp_call *c, enum gp_access access)
{
    c->access = c->view.object ? access : GP_ACCESS_NO_FILE;
    c->file = c->view.object ? c->view.object->file : 0;
}

void gp_file_opened(struct gp_call *c, gp_word name, gp_word pointer);
/* Once the call's frame is closed. */
void gp_file_call_ended(const struct gp_call *c);
