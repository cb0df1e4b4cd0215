/* Binds an entry point to its function. A process is profiled as a rank of one MPI library, the
 * first that it initialises; calls of another go straight to it. Takes the loader's lock. */
#include "mpi/bind.h"

#include "mpi/library.h"
#include "mpi/lifecycle.h"
#include "mpi/redirect.h"

static bool is_fortran(unsigned number)
{
    enum { C_SPELLINGS = 6 };
    return number % (1U << GP_SPELLING_BITS) >= C_SPELLINGS;
}

/* A real library takes the place of a stub that was initialised before it. */
static void choose(const struct gp_provider *library)
{
    const struct gp_provider *chosen = gp_load(&gp_profiled);
    bool replaces = chosen && chosen->role == GP_IS_STUB && library && library->role == GP_IS_MPI;
    if ((chosen && !replaces) || !gp_compare_swap(&gp_profiled, &chosen, library) || !replaces)
        return;
    for (unsigned number = 0; number < GP_NUMBERS; number++)
        if (gp_load(&gp_next[number]))
            gp_store(&gp_next[number], NULL);
    gp_reset_lifecycle();
}

GP_SLOW enum gp_binding gp_bind(unsigned number, gp_fn *next)
{
    const struct gp_provider *provider = gp_definition(number, next);
    bool is_library = provider->role != GP_FORWARDS;
    /* A Fortran binding goes on to a C function, which shows whose it is. Within a call, that is
     * the library behind a translation layer. */
    if (GP_FUNCTION_OF(number) <= GP_FN_Session_init && !is_fortran(number) &&
        !(gp_load(&gp_profiled) && gp_on_behalf_of_mpi()))
        choose(is_library ? provider : gp_first_library());
    const struct gp_provider *chosen = gp_load(&gp_profiled);
    if (chosen && is_library && provider != chosen) {
        bool missed = provider->role == GP_IS_MPI && !is_fortran(number) && !gp_on_behalf_of_mpi();
        return missed ? GP_MISSED : GP_PASSED_ON;
    }
    if (chosen)
        gp_store(&gp_next[number], *next);
    return GP_PROFILED;
}
