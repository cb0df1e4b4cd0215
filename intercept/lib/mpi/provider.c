/* The list of the objects that define MPI's functions. It changes under the loader's lock. */
#include "mpi/provider.h"

struct gp_provider gp_providers[GP_MAX_PROVIDERS];
static unsigned count;

/* A tool defines MPI_Init too. It goes on to a PMPI_ name, or to what dlsym gives it; but so does a
 * translation layer, which has all of MPI and handles of its own. */
enum gp_role gp_role_of(const struct gp_image *image)
{
    if (gp_image_defines(image, "PMPI_Initialized"))
        return GP_IS_MPI;
    if (!gp_image_defines(image, "MPI_Init") || gp_image_imports_prefix(image, "PMPI_"))
        return GP_FORWARDS;
    if (gp_image_defines(image, "MPI_Initialized") || !gp_image_imports(image, "dlsym"))
        return GP_IS_STUB;
    return GP_FORWARDS;
}

struct gp_provider *gp_provider_add(enum gp_role role, const Elf64_Sym *changed)
{
    unsigned i = 0;
    /* The profiled library is known by its place in the list, so a library's is not used again. */
    while (i < count && (gp_providers[i].loaded || gp_providers[i].role != GP_FORWARDS))
        i++;
    if (i == GP_MAX_PROVIDERS)
        return NULL;
    gp_providers[i] = (struct gp_provider){.role = role, .loaded = true, .patched = changed};
    gp_store(&count, i < count ? count : i + 1);
    return &gp_providers[i];
}

bool gp_provider_is(const struct gp_provider *provider, const struct gp_image *image)
{
    return provider->loaded && gp_image_contains(image, (uintptr_t)provider->patched) &&
           provider->patched->st_value == provider->patched_value;
}

static bool holds(const struct gp_image *image, void *provider)
{
    return gp_provider_is(provider, image);
}

bool gp_providers_check(void)
{
    bool any = false;
    for (struct gp_provider *p = gp_providers; p < gp_providers + count; p++)
        if (p->loaded && !gp_each_image(holds, p)) {
            gp_store(&p->loaded, false);
            any = true;
        }
    return any;
}

const struct gp_provider *gp_first_library(void)
{
    for (const struct gp_provider *p = gp_providers; p < gp_providers + gp_load(&count); p++)
        if (p->role != GP_FORWARDS && gp_load(&p->loaded))
            return p;
    return NULL;
}
