/* Finds the communicator, window or file of a call, and its peers' world ranks. A miss in the
 * thread's cache takes a lock.
 *
 * Before a call, MPI is asked only about handles that object.c knows: asking about an
 * invalid one would raise an error that the program did not make. */
#include "mpi/operands.h"

#include "mpi/comm.h"
#include "mpi/peer.h"

/* Stands for an argument that the call does not have. */
enum { NO_RANK = INT32_MIN };

void gp_about(struct gp_call *c, enum gp_kind kind, gp_handle handle)
{
    __auto_type cached = &gp_self.views[gp_hash_slot(handle, GP_VIEW_BITS)];
    if (unlikely(cached->handle != handle || cached->kind != kind || !cached->view.object)) {
        if (!gp_mpi.kind || !gp_object_find(kind, handle, &cached->view))
            return;
        cached->handle = handle;
        cached->kind = kind;
    }
    c->view = cached->view;
    c->key.comm = c->view.index;
}

static void hold(struct gp_call *c)
{
    if (c->view.object && !c->held) {
        c->held = c->view.object;
        gp_add(&c->held->references, 1);
    }
}

static inline int32_t peer_of(const struct gp_call *c, int rank)
{
    if (likely(c->view.object && rank >= 0 && rank < c->view.peers))
        return c->view.is_world ? rank : gp_peer_learn(c->view.object, rank);
    if (rank >= 0)
        return gp_mpi.kind ? GP_PEER_OUTSIDE : GP_PEER_NONE;
    if (rank == gp_mpi.proc_null)
        return GP_PEER_NULL;
    return rank == gp_mpi.any_source ? GP_PEER_ANY : GP_PEER_NONE;
}

static inline void use(struct gp_call *c, enum gp_kind kind, gp_handle handle, int peer, int source,
                       bool keep)
{
    gp_about(c, kind, handle);
    c->key.peer = peer_of(c, peer);
    c->source = source == NO_RANK ? GP_PEER_NONE : peer_of(c, source);
    if (unlikely(!c->view.object)) {
        c->unseen.pending = kind == GP_COMM;
        c->unseen.hold = keep;
        c->unseen.handle = handle;
        c->unseen.peer = peer;
        c->unseen.source = source;
    } else if (c->source == GP_PEER_ANY && !c->view.is_world) {
        /* The communicator may be gone by the time the sender is known. */
        gp_peer_learn_all(c->view.object);
        hold(c);
    } else if (keep) {
        hold(c);
    }
}

GP_SLOW void gp_adopt(struct gp_call *c)
{
    static gp_mutex adopting;
    gp_lock(&adopting);
    if (!gp_object_known(GP_COMM, c->unseen.handle))
        gp_comm_identify(c->unseen.handle, GP_FUNCTIONS, NULL, 0);
    gp_unlock(&adopting);
    use(c, GP_COMM, c->unseen.handle, c->unseen.peer, c->unseen.source, c->unseen.hold);
    if (c->held)
        gp_neighbours_learn(c->held);
}

void gp_to(struct gp_call *c, enum gp_kind kind, gp_handle handle, int peer)
{
    use(c, kind, handle, peer, NO_RANK, false);
}

void gp_among(struct gp_call *c, gp_handle comm)
{
    gp_to(c, GP_COMM, comm, NO_RANK);
}

void gp_between(struct gp_call *c, gp_handle comm, int dest, int source)
{
    use(c, GP_COMM, comm, dest, source, false);
}

void gp_from(struct gp_call *c, gp_handle comm, int source)
{
    gp_between(c, comm, source, source);
}

void gp_hold_comm(struct gp_call *c, gp_handle comm)
{
    use(c, GP_COMM, comm, NO_RANK, NO_RANK, true);
}

void gp_among_neighbours(struct gp_call *c, gp_handle comm)
{
    gp_hold_comm(c, comm);
    if (c->held)
        gp_neighbours_learn(c->held);
}

void gp_hold(struct gp_call *c, enum gp_kind kind, gp_handle handle)
{
    gp_about(c, kind, handle);
    hold(c);
}

/* MPI_File is a pointer even where other handles are ints, and is known by its low half there. */
void gp_attached(struct gp_call *c, enum gp_kind kind, gp_word pointer)
{
    if (c->view.object)
        gp_object_add(kind, gp_handle_at(pointer, 0), c->view, 0);
}

/* The object stays listed during the call, because attribute callbacks may use it. */
void gp_releasing(struct gp_call *c, enum gp_kind kind, gp_word pointer)
{
    if (pointer && gp_mpi.kind)
        gp_about(c, kind, gp_handle_at(pointer, 0));
    hold(c);
}

void gp_released(struct gp_call *c)
{
    if (c->held)
        gp_object_remove(c->held->link.kind, c->held->link.handle, c->held);
}

void gp_forget(enum gp_kind kind, gp_word pointer)
{
    if (pointer && gp_mpi.kind && gp_self.thread)
        gp_object_remove(kind, gp_handle_at(pointer, 0), NULL);
}
