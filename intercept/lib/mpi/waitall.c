/* If a request has failed before the call, what Open MPI's MPI_Waitall returns depends on whether
 * it is given statuses. So it then gets none from us. It waits for nothing in that case, and the
 * statuses are copied from the requests beforehand. Takes a lock if threads may be in MPI together.
 */
#include "mpi/request.h"

static gp_word status_in(gp_handle request)
{
    return request + gp_mpi.request_status;
}

/* In a request, the word after the status says so. */
static bool is_complete(gp_handle request)
{
    return request && *(const volatile uintptr_t *)(status_in(request) + gp_mpi.status_size) == 1;
}

static bool any_has_failed(int count, gp_word requests)
{
    for (int i = 0; i < count; i++) {
        gp_handle request = gp_handle_at(requests, (size_t)i);
        if (is_complete(request) && unlikely(gp_status_error(status_in(request))) &&
            !gp_pending_is_idle(request))
            return true;
    }
    return false;
}

static GP_SLOW void copy_statuses(const struct gp_batch *b)
{
    for (int i = 0; i < b->count; i++) {
        gp_handle request = gp_handle_at(b->saved, (size_t)i);
        gp_word copy = gp_status_at(b, i);
        if (is_complete(request))
            memcpy((void *)copy, (const void *)status_in(request), gp_mpi.status_size);
        else
            *(int *)(copy + gp_mpi.status_error) = GP_INCOMPLETE;
    }
}

gp_word gp_watch_waitall(struct gp_batch *b, int count, gp_word requests, gp_word statuses)
{
    gp_word lent = gp_watch(b, count, requests, statuses, count);
    b->withheld = lent != statuses && gp_mpi.request_status && any_has_failed(count, requests);
    if (likely(!b->withheld))
        return lent;
    copy_statuses(b);
    return statuses;
}
