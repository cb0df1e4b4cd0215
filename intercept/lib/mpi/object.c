/* The live communicators, windows and files. Takes a lock, and allocates. */
#include "mpi/object.h"

#include "mpi/comm_seed.h"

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

void gp_object_remove(enum gp_kind kind, gp_handle handle, const struct gp_object *only)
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
    gp_object_remove(kind, handle, NULL);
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

GP_SLOW bool gp_object_find(enum gp_kind kind, gp_handle handle, struct gp_view *view)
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
    return gp_object_find(kind, handle, &view);
}
