/* Turns --check on as init begins. Takes no lock and allocates nothing. */
#include "core/source.h"

#include "check/check.h"

static void start_checking(void)
{
    const char *setting = getenv(GP_ENV_CHECK);
    gp_checker = &gp_check_hooks;
    gp_checking = gp_mpi.kind && setting && !strcmp(setting, "on");
    gp_shared->check.summary.on = gp_checking;
}

const struct gp_source gp_check_source = {.initializing = start_checking};
