/* OMPT does not say which function is a region's body, and the call that opens it may have become
 * a jump. So the body is noted on the way into the runtime. Runs under the loader's lock. */
#include "openmp/fork.h"

#include "core/wrap.h"

GP_EXTERN const char gp_kmpc_fork_entry[], gp_gomp_fork_entry[], gp_teams_fork_entry[];

__attribute__((used)) GP_THREAD_LOCAL uintptr_t gp_forked_body;
__attribute__((used)) struct gp_replacement gp_forks[] = {
    {.name = "__kmpc_fork_call", .ours = gp_kmpc_fork_entry},
    {.name = "GOMP_parallel", .ours = gp_gomp_fork_entry},
    {.name = "__kmpc_fork_teams", .ours = gp_teams_fork_entry}};
_Static_assert(offsetof(struct gp_replacement, replaced) == 16 && sizeof gp_forks[0] == 32,
               "as in fork_entries.S");

/* Only the first such runtime is wrapped. */
static bool wrap_definitions(const struct gp_image *image, void *unused)
{
    (void)unused;
    if (gp_forks[0].replaced)
        return true;
    if (image->is_program || !gp_image_defines(image, gp_forks[0].name))
        return false;
    struct gp_patch patch = {.image = image};
    for (size_t i = 0; i < GP_LENGTH(gp_forks); i++)
        gp_wrap_in(&patch, &gp_forks[i]);
    gp_patch_end(&patch);
    return true;
}

void gp_wrap_forks(size_t first_image)
{
    gp_each_image_from(first_image, wrap_definitions, NULL);
    if (gp_forks[0].replaced)
        gp_replace_references(first_image, gp_forks, GP_LENGTH(gp_forks));
}

const void *gp_fork_behind(const void *address, const char **name)
{
    return gp_wrapped_by(gp_forks, GP_LENGTH(gp_forks), address, name);
}
