#pragma once
#include "base.h"

/* A call site is a return address. Where its code lies in the place of some that was unloaded, a
 * tag in the bits above the address tells the two apart. */
enum { GP_ADDRESS_BITS = 48 };

static inline uintptr_t gp_address_of(uintptr_t site)
{
    return site & (((uintptr_t)1 << GP_ADDRESS_BITS) - 1);
}

/* Whether any code that has called MPI has been unloaded. */
GP_EXTERN bool gp_sites_may_clash;
uintptr_t gp_tagged_site(uintptr_t address);

static inline uintptr_t gp_site_at(uintptr_t address)
{
    return unlikely(gp_field(gp_sites_may_clash)) ? gp_tagged_site(address) : address;
}

/* As recording starts. */
void gp_sites_start(void);
/* Lists the file that holds a site. A new row does so itself. */
void gp_note_site(uintptr_t site);
/* Under the loader's lock. */
void gp_sites_after_unload(void);
