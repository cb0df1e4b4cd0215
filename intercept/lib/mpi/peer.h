#pragma once
#include "mpi/object.h"

/* The object must be alive. */
int32_t gp_peer_learn(struct gp_object *object, int rank);
void gp_peer_learn_all(struct gp_object *object);
void gp_neighbours_learn(struct gp_object *object);
/* Translates count ranks, from first on, of a communicator's local or remote group. */
void gp_world_ranks(gp_handle comm, bool remote, int first, int count, int32_t *world);
/* The same for a group. */
void gp_group_world_ranks(gp_handle group, int first, int count, int32_t *world);
/* Who sent a message, given the source that was posted and the status.
 * A wildcard needs the object, unless that is NULL because ranks are world ranks. */
int32_t gp_peer_sender(int32_t posted, const struct gp_object *object, gp_word status);
