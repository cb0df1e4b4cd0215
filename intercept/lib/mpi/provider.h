#pragma once
#include "core/image.h"

enum gp_role {
    GP_FORWARDS, /* a language binding, or another tool */
    GP_IS_MPI,
    GP_IS_STUB, /* a stand-in without the profiling interface, as some solvers ship */
};

/* A loaded object that defines MPI's functions. */
struct gp_provider {
    enum gp_role role;
    bool loaded;
    /* One of its symbols that we have changed. A later object in its place will not have that. */
    const Elf64_Sym *patched;
    Elf64_Addr patched_value;
};

enum { GP_MAX_PROVIDERS = 255 };
GP_EXTERN struct gp_provider gp_providers[GP_MAX_PROVIDERS];

enum gp_role gp_role_of(const struct gp_image *image);
/* Returns NULL if there are too many. */
struct gp_provider *gp_provider_add(enum gp_role role, const Elf64_Sym *changed);
bool gp_provider_is(const struct gp_provider *provider, const struct gp_image *image);
/* Marks those that have been unloaded, and says whether there were any. */
bool gp_providers_check(void);

/* Returns the loaded MPI library or stub that came first, or NULL. */
const struct gp_provider *gp_first_library(void);
