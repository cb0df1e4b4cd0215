#pragma once
#include "core/base.h"

/* A call site is a return address. Where its code lies in the place of some that was unloaded, a
 * tag in the bits above the address tells the two apart. */
enum { GP_ADDRESS_BITS = 48 };

static inline uintptr_t gp_address_of(uintptr_t site)
{
    return site & (((uintptr_t)1 << GP_ADDRESS_BITS) - 1);
}

static inline bool gp_same_address(uintptr_t a, uintptr_t b)
{
    return (a ^ b) << (64 - GP_ADDRESS_BITS) == 0;
}

/* Whether any code that has called MPI has been unloaded. */
GP_EXTERN bool gp_sites_may_clash;
uintptr_t gp_tagged_site(uintptr_t address);

/* Turns a return address into a site. */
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
