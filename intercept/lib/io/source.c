/* Plugs the files into the core. Only the start of the recording takes a lock, the loader's. */
#include "core/source.h"

#include "io/descriptors.h"
#include "io/posix.h"
#include "io/streams.h"

static void start(void)
{
    static bool wrapped; /* by the process from which this one was forked */
    gp_files_start();
    gp_forget_descriptors(0, ~0U);
    if (!wrapped) {
        gp_wrap_file_calls();
        gp_wrap_streams();
    }
    wrapped = true;
    gp_store(&gp_counts_io, true);
}

static void forked(bool may_record_later)
{
    (void)may_record_later;
    gp_counts_io = false;
}

/* A file that is written after finalize is worth handing over. */
static uint64_t records_made(void)
{
    uint64_t bytes = 0;
    for (uint32_t i = 0; i < gp_min(gp_load(&gp_shared->io.count), GP_MAX_FILES); i++)
        bytes += gp_load(&gp_file_at((int)i)->transfers[GP_FILE_WRITE].bytes);
    return gp_load(&gp_shared->header.state) == GP_STATE_LOADED ? 0 : bytes * GP_LATE_SAMPLES;
}

static void wall_time_begins(void)
{
    gp_shared->io.wall.first = gp_files_sum();
}

static void wall_time_ends(void)
{
    gp_shared->io.wall.last = gp_files_sum();
    gp_store(&gp_shared->io.wall.closed, true);
}

const struct gp_source gp_io_source = {
    .function_behind = gp_file_call_behind,
    .recording_starts = start,
    .forked = forked,
    .wall_time_begins = wall_time_begins,
    .wall_time_ends = wall_time_ends,
    .records_made = records_made,
};
