/* Plugs the MPI wrappers into the core. These hooks take no lock of ours and allocate nothing. */
#include "core/source.h"

#include "core/self.h"
#include "mpi/call_table.h"
#include "mpi/redirect.h"

static bool has_mpi(void)
{
    return gp_first_library() != NULL;
}

static void forked(bool may_record_later)
{
    if (may_record_later)
        gp_table_reset();
}

static bool in_lifecycle_call(void)
{
    return gp_self.frame.stack && gp_functions[gp_self.entry_function].class == GP_UNCOUNTED;
}

/* Only calls of another MPI library can still come after finalize, and one is worth telling. */
static uint64_t records_made(void)
{
    return gp_load(&gp_shared->header.lost[GP_LOST_CALLS]) * GP_LATE_SAMPLES;
}

const struct gp_source gp_mpi_source = {
    .objects_loaded = gp_redirect_loaded,
    .objects_unloaded = gp_forget_unloaded,
    .function_behind = gp_function_behind,
    .wants_recording = has_mpi,
    .recording_starts = gp_note_redirect_failure,
    .forked = forked,
    .new_thread_is_helper = in_lifecycle_call,
    .records_made = records_made,
};
