/* The live communicators, windows and files. A miss in the thread's cache
 * takes a lock; new objects are allocated.
 *
 * Before a call, MPI is asked only about handles found here: asking about an
 * invalid one would raise an error that the program did not make. */
#include "object.h"

#include "bind.h"
#include "comm_table.h"

/* Stands for an argument that the call does not have. */
enum { NOBODY = INT32_MIN };

static struct gp_map objects;

GP_SLOW void gp_object_drop(struct gp_object *object)
{
    if (gp_add(&object->references, -1) != 1)
        return;
    gp_comm_table_drop(object->view.index);
    gp_seeds_free(object->seeds);
    gp_free(object->world);
    gp_free(object->neighbours);
    gp_free(object->origins);
    gp_free(object->targets);
    gp_free(object);
}

/* Takes a handle out of the map, if it stands for the given object or that is NULL. */
static void unlist(enum gp_kind kind, gp_handle handle, const struct gp_object *only)
{
    gp_lock(&objects.lock);
    struct gp_object *object = gp_map_find(&objects, kind, handle);
    bool found = object && (!only || object == only);
    if (found) {
        gp_map_remove(&objects, &object->link);
        gp_add(&gp_epoch, 1);
    }
    gp_unlock(&objects.lock);
    if (found)
        gp_object_drop(object);
}

void gp_object_add(enum gp_kind kind, gp_handle handle, struct gp_view view, uint64_t id)
{
    unlist(kind, handle, NULL);
    struct gp_object *object = gp_calloc(1, sizeof *object);
    if (!object)
        return;
    view.object = object;
    *object = (struct gp_object){
        .link = {.handle = handle, .kind = kind}, .references = 1, .view = view, .id = id};
    gp_comm_table_hold(view.index);
    gp_lock(&objects.lock);
    /* Two threads may adopt one handle; the second must not free what the first uses. */
    bool added = !gp_map_find(&objects, kind, handle) && gp_map_insert(&objects, &object->link);
    gp_unlock(&objects.lock);
    if (!added)
        gp_object_drop(object);
}

static GP_SLOW bool find(enum gp_kind kind, gp_handle handle, struct gp_view *view)
{
    gp_lock(&objects.lock);
    const struct gp_object *object = gp_map_find(&objects, kind, handle);
    if (object)
        *view = object->view;
    gp_unlock(&objects.lock);
    return object != NULL;
}

bool gp_object_known(enum gp_kind kind, gp_handle handle)
{
    struct gp_view view;
    return find(kind, handle, &view);
}

void gp_about(struct gp_call *c, enum gp_kind kind, gp_handle handle)
{
    __auto_type cached = &gp_self.views[gp_slot(handle, GP_VIEW_BITS)];
    if (unlikely(cached->handle != handle || cached->kind != kind || !cached->view.object)) {
        if (!gp_mpi.kind || !find(kind, handle, &cached->view))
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
        return c->view.worldly ? rank : gp_peer_learn(c->view.object, rank);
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
    c->source = source == NOBODY ? GP_PEER_NONE : peer_of(c, source);
    if (unlikely(!c->view.object)) {
        c->unseen.pending = kind == GP_COMM;
        c->unseen.hold = keep;
        c->unseen.handle = handle;
        c->unseen.peer = peer;
        c->unseen.source = source;
    } else if (c->source == GP_PEER_ANY && !c->view.worldly) {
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
    use(c, kind, handle, peer, NOBODY, false);
}

void gp_among(struct gp_call *c, gp_handle comm)
{
    gp_to(c, GP_COMM, comm, NOBODY);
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
    use(c, GP_COMM, comm, NOBODY, NOBODY, true);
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
        unlist(c->held->link.kind, c->held->link.handle, c->held);
}

void gp_forget(enum gp_kind kind, gp_word pointer)
{
    if (pointer && gp_mpi.kind && gp_self.thread)
        unlist(kind, gp_handle_at(pointer, 0), NULL);
}
