/* Plugs OpenMP into the core. These hooks take no lock of ours and allocate nothing. */
#include "core/source.h"

#include "core/busy_time.h"
#include "openmp/fork.h"
#include "openmp/gomp.h"
#include "openmp/regions.h"
#include "openmp/team.h"

static void objects_loaded(size_t first)
{
    gp_wrap_libgomp(first);
    gp_wrap_forks(first);
}

static const void *function_behind(const void *address, const char **name)
{
    return gp_libgomp_behind(address, name) ?: gp_fork_behind(address, name);
}

static uint64_t time_in_regions(void)
{
    return gp_busy_ticks(gp_load(&gp_shared->openmp.totals.open), gp_ticks());
}

static void wall_time_begins(void)
{
    gp_shared->openmp.totals.open_first = time_in_regions();
}

static void wall_time_ends(void)
{
    gp_shared->openmp.totals.open_last = time_in_regions();
    gp_store(&gp_shared->openmp.totals.closed, true);
}

static void forked(bool may_record_later)
{
    (void)may_record_later;
    gp_forget_teams();
}

const struct gp_source gp_openmp_source = {
    .objects_loaded = objects_loaded,
    .function_behind = function_behind,
    .recording_starts = gp_parallel_reset,
    .forked = forked,
    .wall_time_begins = wall_time_begins,
    .wall_time_ends = wall_time_ends,
};
