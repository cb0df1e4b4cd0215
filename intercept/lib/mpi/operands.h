#pragma once
#include "mpi/object.h"

/* Before a call, these say which object it uses and with whom. */
void gp_about(struct gp_call *c, enum gp_kind kind, gp_handle handle);
void gp_among(struct gp_call *c, gp_handle comm);
void gp_among_neighbours(struct gp_call *c, gp_handle comm);
void gp_to(struct gp_call *c, enum gp_kind kind, gp_handle handle, int peer);
void gp_from(struct gp_call *c, gp_handle comm, int source);
void gp_between(struct gp_call *c, gp_handle comm, int dest, int source);
void gp_hold_comm(struct gp_call *c, gp_handle comm);
void gp_hold(struct gp_call *c, enum gp_kind kind, gp_handle handle);
void gp_releasing(struct gp_call *c, enum gp_kind kind, gp_word pointer);

/* Completes one of the above for a handle that was made out of our sight. */
void gp_adopt(struct gp_call *c);
void gp_attached(struct gp_call *c, enum gp_kind kind, gp_word pointer);
void gp_released(struct gp_call *c);
void gp_forget(enum gp_kind kind, gp_word pointer);
