/* What Open MPI's MPI_Waitall returns can depend on whether it is given statuses: when a persistent
 * request fails, or any has failed before the call. So such a call gets none from us. A persistent
 * request still holds its status afterwards. The others are freed, so we wait for those that
 * deliver data just before the call does, and copy theirs. Takes a lock if threads may be in MPI
 * together. */
#include "bind.h"
#include "request.h"

/* In a copy's place until there is one. */
enum { NOT_YET = INT32_MIN };

static gp_word status_in(gp_handle request)
{
    return request + gp_mpi.request_status;
}

/* Until a request is complete, this may be left over from an earlier one. */
static bool has_failed(gp_handle request)
{
    return request && gp_status_error(status_in(request)) != 0;
}

static bool minds_statuses(int count, gp_word requests)
{
    bool may_be_persistent = gp_pending_may_be_persistent();
    for (int i = 0; i < count; i++) {
        gp_handle request = gp_handle_at(requests, (size_t)i);
        if (unlikely(has_failed(request)) ||
            (may_be_persistent && gp_pending_kind(request) == GP_PERSISTENT))
            return true;
    }
    return false;
}

gp_word gp_watch_waitall(struct gp_batch *b, int count, gp_word requests, gp_word statuses)
{
    gp_word lent = gp_watch(b, count, requests, statuses, count);
    b->withheld = lent != statuses && gp_mpi.request_status && minds_statuses(count, requests);
    return b->withheld ? statuses : lent;
}

static void set_error(gp_word status, int error)
{
    *(int *)(status + gp_mpi.status_error) = error;
}

/* Asking makes progress, and neither frees the request nor raises its error. */
static bool is_complete(gp_handle request)
{
    int done = 0;
    return GP_PMPI(Request_get_status)(request, &done, gp_mpi.status_ignore) != 0 || done;
}

/* The call returns as soon as any request has failed, so we must not wait for others then. */
static bool any_has_failed(const struct gp_batch *b)
{
    for (int i = 0; i < b->count; i++) {
        gp_handle request = gp_handle_at(b->saved, (size_t)i);
        if (has_failed(request) && gp_pending_kind(request) != GP_IDLE && is_complete(request))
            return true;
    }
    return false;
}

static GP_SLOW void copy_statuses(const struct gp_batch *b)
{
    bool failed = false;
    for (int i = 0; i < b->count; i++) {
        gp_handle request = gp_handle_at(b->saved, (size_t)i);
        set_error(gp_status_at(b, i), NOT_YET);
        if (gp_pending_kind(request) != GP_ARRIVAL)
            continue;
        bool done = is_complete(request);
        for (; !done && !failed; done = is_complete(request))
            failed = any_has_failed(b);
        if (done)
            memcpy((void *)gp_status_at(b, i), (const void *)status_in(request),
                   gp_mpi.status_size);
    }
}

void gp_await_arrivals(const struct gp_batch *b)
{
    if (unlikely(b->withheld))
        copy_statuses(b);
}

gp_word gp_withheld_status(const struct gp_batch *b, int i, bool freed, bool failed)
{
    gp_handle request = gp_handle_at(b->saved, (size_t)i);
    if (gp_status_error(gp_status_at(b, i)) != NOT_YET)
        return gp_status_at(b, i);
    if (freed || gp_pending_kind(request) != GP_PERSISTENT)
        return 0;
    return !failed || is_complete(request) ? status_in(request) : 0;
}
