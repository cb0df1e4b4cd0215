/* A solver's shared library with an MPI hidden inside it, or with -DPROGRAM, its user.
 * The MPI is a stand-in, because Debian's libmpich.a cannot go into a shared library. */
#include <stdio.h>

#include "../include/burn.h"

void solve(void);

#ifdef PROGRAM

APART static void work(void)
{
    BURN(0.3);
}

int main(void)
{
    work();
    solve();
    return 0;
}

#else

#define HIDDEN __attribute__((visibility("hidden"), noinline))

static int initialized;

HIDDEN int PMPI_Init(void)
{
    initialized = 1;
    return 0;
}

APART static void poll_network(void)
{
    BURN(0.6);
}

HIDDEN int PMPI_Barrier(void)
{
    if (!initialized)
        fputs("Attempting to use an MPI routine before initializing it\n", stderr);
    poll_network();
    return 0;
}

void solve(void)
{
    PMPI_Init();
    PMPI_Barrier();
    NO_TAIL_CALL();
}

#endif
