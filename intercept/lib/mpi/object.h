#pragma once
#include "core/map.h"
#include "mpi/call.h"

/* The neighbours of a rank in a topology. */
struct gp_neighbours {
    int in, out;
    int32_t world[]; /* in + out ranks, in the terms of gp_key.peer */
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
    uint16_t file;                      /* of a file: its index in the table of those */
};

void gp_object_add(enum gp_kind kind, gp_handle handle, struct gp_view view, uint64_t id);
/* Takes a handle out of the map, if it stands for the given object or that is NULL. */
void gp_object_remove(enum gp_kind kind, gp_handle handle, const struct gp_object *only);
bool gp_object_find(enum gp_kind kind, gp_handle handle, struct gp_view *view);
bool gp_object_known(enum gp_kind kind, gp_handle handle);
void gp_object_drop(struct gp_object *object);
