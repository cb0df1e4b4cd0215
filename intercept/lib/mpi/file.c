/* Adds the calls of MPI-IO to the table of files. Opening one takes locks. */
#include "mpi/file.h"

#include "io/files.h"
#include "mpi/functions.h"
#include "state/wait.h"

/* ROMIO takes a prefix such as "lustre:" for the kind of file system. */
static const char *without_prefix(const char *name)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz2");
    return length > 1 && name[length] == ':' ? name + length + 1 : name;
}

void gp_file_opened(struct gp_call *c, gp_word name, gp_word pointer)
{
    struct gp_view view;
    if (!gp_object_find(GP_FILE, gp_handle_at(pointer, 0), &view))
        return;
    c->access = GP_ACCESS_OPEN;
    c->file = view.object->file = gp_file_named(without_prefix((const char *)name), true);
    gp_file_at(c->file)->by_mpi = true;
    gp_add(&gp_file_at(c->file)->opens, 1);
}

static void count(const struct gp_call *c)
{
    struct gp_file *file = gp_file_at(c->file);
    switch (c->access) {
    case GP_ACCESS_READ: gp_file_moved(c->file, GP_FILE_READ, c->moved.received, c->ticks); break;
    case GP_ACCESS_WRITE: gp_file_moved(c->file, GP_FILE_WRITE, c->moved.sent, c->ticks); break;
    case GP_ACCESS_READING:
    case GP_ACCESS_WRITING: {
        int direction = c->access == GP_ACCESS_READING ? GP_FILE_READ : GP_FILE_WRITE;
        gp_add(&file->transfers[direction].ticks[GP_FILE_SIZE_CLASSES - 1], c->ticks);
        break;
    }
    case GP_ACCESS_SYNC:
        gp_add(&file->syncs, 1);
        gp_add(&file->sync_ticks, c->ticks);
        break;
    default: gp_add(&file->open_ticks, c->ticks);
    }
}

GP_SLOW void gp_file_call_ended(const struct gp_call *c)
{
    if (!gp_self.thread) /* a child that a callback has forked */
        return;
    if (c->access != GP_ACCESS_NO_FILE && (c->access != GP_ACCESS_OPEN || !c->result))
        count(c);
    if (!c->outermost)
        return;
    char name[sizeof "MPI_" + sizeof gp_functions[0].name] = "MPI_";
    gp_copy_text(name + strlen(name), sizeof gp_functions[0].name,
                 gp_functions[c->key.function].name);
    bool collective = c->flow.kind != GP_EVENT_NONE && c->view.size > 1;
    gp_has_waited(collective ? GP_IN_COLLECTIVE_IO : GP_IN_MPI_IO, c->ticks, gp_self.entry_stack,
                  name);
}
