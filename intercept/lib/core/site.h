#pragma once
#include "core/base.h"

/* A call site is a return address with a tag in the bits above it. The tag names the call path.
 * Without one, it tells code that lies in the place of some that was unloaded from that. */
static inline uintptr_t gp_address_of(uintptr_t site)
{
    return site & (((uintptr_t)1 << GP_ADDRESS_BITS) - 1);
}

/* Returns the number of a site's path, or 0. */
static inline uint16_t gp_path_of(uintptr_t site)
{
    return site >> GP_ADDRESS_BITS & GP_PATH_TAG ? (site >> GP_ADDRESS_BITS) - GP_PATH_TAG : 0;
}

uintptr_t gp_without_path(uintptr_t site);

/* Makes a key of an address of code, which changes whenever any code is unloaded. */
static inline uintptr_t gp_until_unload(uintptr_t address)
{
    return address + ((uintptr_t)gp_load_relaxed(gp_shared->header.unloads) << GP_ADDRESS_BITS);
}

/* Whether any code on the way to an MPI call has been unloaded. */
GP_EXTERN bool gp_sites_may_clash;
uintptr_t gp_tagged_site(uintptr_t address);

/* Turns a return address into a site without a path. */
static inline void gp_tag_site(uintptr_t *site)
{
    if (unlikely(gp_load_relaxed(gp_sites_may_clash)))
        *site = gp_tagged_site(*site);
}

/* As recording starts. */
void gp_sites_start(void);
/* Lists the file that holds a site. A new row does so itself. */
void gp_note_site(uintptr_t site);
/* Under the loader's lock. */
void gp_sites_after_unload(void);
