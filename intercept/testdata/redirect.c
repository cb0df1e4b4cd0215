#include "mpi/redirect.h"
#include "unit.h"

const char gp_entries[1];

/* As on a system that forbids making a symbol table writable. */
int mprotect(void *address, size_t size, int protection)
{
    (void)address, (void)size, (void)protection;
    return -1;
}

int main(void)
{
    /* No call will reach a wrapper, so the loss must be counted as the MPI is loaded. */
    gp_redirect_loaded(0);
    assert(gp_shared->header.lost[GP_LOST_SYMBOLS] == 1);
}
