/* Keeps the group whose ranks are world ranks: MPI_COMM_WORLD's, or a session's. It changes under
 * lifecycle.c's lock and is read without one. MPI may allocate in these calls. */
#include "mpi/world.h"

#include "mpi/abi.h"
#include "mpi/library.h"

enum { MAX_SESSIONS = 64 };

bool gp_world_open;
static struct session {
    gp_handle handle, world;
} sessions[MAX_SESSIONS];

bool gp_world_group(gp_handle *group)
{
    if (gp_load(&gp_world_open))
        return GP_PMPI(Comm_group)(gp_mpi.comm_world, group) == 0;
    for (int i = 0; i < MAX_SESSIONS && !*group; i++)
        *group = gp_load(&sessions[i].world);
    return false;
}

void gp_session_opened(gp_handle handle)
{
    struct session *s = sessions;
    while (s < sessions + MAX_SESSIONS && s->world)
        s++;
    gp_handle world = 0;
    if (s == sessions + MAX_SESSIONS ||
        GP_PMPI(Group_from_session_pset)(handle, "mpi://WORLD", &world) != 0)
        return;
    GP_PMPI(Group_rank)(world, &gp_shared->header.rank);
    GP_PMPI(Group_size)(world, &gp_shared->header.size);
    s->handle = handle;
    gp_store(&s->world, world);
}

void gp_session_closing(gp_word session)
{
    for (int i = 0; i < MAX_SESSIONS; i++) {
        gp_handle world = sessions[i].world;
        if (world && sessions[i].handle == gp_handle_at(session, 0)) {
            gp_store(&sessions[i].world, 0);
            GP_PMPI(Group_free)((gp_word)&world);
        }
    }
}
