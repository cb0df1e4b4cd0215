#pragma once
#include "call.h"
#include "map.h"

/* The neighbours of a rank in a topology. */
struct gp_neighbours {
    int in, out;
    bool real[]; /* in + out flags: false for MPI_PROC_NULL */
};

/* A communicator, window or file. */
struct gp_object {
    struct gp_link link;
    int references;
    struct gp_view view;
    uint64_t id;           /* the same on every member */
    uint64_t children;     /* creations that were collective over it */
    struct gp_seed *seeds; /* of its other children */
    int32_t *world;        /* its peers' world ranks, learnt as they are needed */
    bool world_complete;
    struct gp_neighbours *neighbours;
    struct gp_group *origins, *targets; /* of a window's last MPI_Win_post and MPI_Win_start */
    struct gp_key split_read;           /* the call that began a split collective read */
};

/* object.c. Before a call, these say which object it uses and with whom. */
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

void gp_object_add(enum gp_kind kind, gp_handle handle, struct gp_view view, uint64_t id);
bool gp_object_known(enum gp_kind kind, gp_handle handle);
void gp_object_drop(struct gp_object *object);

/* comm.c: new communicators. */
void gp_comm_add_predefined(void);
void gp_comm_identify(gp_handle comm, uint16_t function, struct gp_object *parent, int tag);
void gp_comm_duplicated(struct gp_call *c, gp_word pointer);
void gp_comm_derived(struct gp_call *c, gp_word pointer);
void gp_comm_assembled(struct gp_call *c, int tag, gp_word pointer);
void gp_comm_found(struct gp_call *c, gp_word pointer);
void gp_comm_named(struct gp_call *c, gp_word name);
void gp_seeds_free(struct gp_seed *first);

/* peer.c: world ranks, and neighbours. The object must be alive. */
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
