/* Over TCP, MPICH 4.0 often hangs in MPI_Finalize, with or without a profiler: it waits for the
 * answer of a peer that has stopped listening. A program that links this does not ask. */
#include <stddef.h>

#ifdef __cplusplus
extern "C" void *ucp_disconnect_nb(void *endpoint);
#endif

void *ucp_disconnect_nb(void *endpoint)
{
    (void)endpoint;
    return NULL;
}
