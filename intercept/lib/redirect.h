#pragma once
#include "provider.h"

/* In our constructor: redirects what is loaded, and from then on whatever is loaded later. */
void gp_watch_loads(void);
/* After dlclose. */
void gp_notice_unloads(void);
/* Whether the system has forbidden a change. */
bool gp_redirect_failed(void);

/* Gives the function that an entry point stands for, and returns the object that defines it. */
const struct gp_provider *gp_definition(unsigned number, gp_fn *function);
/* If the address is an entry point, returns that function and sets *name unless name is NULL. */
const void *gp_behind_entry(const void *address, const char **name);
