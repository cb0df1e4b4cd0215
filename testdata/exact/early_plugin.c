/* For loader.c. It initialises MPI while it is being loaded, and works in a thread of its own. */
#include <pthread.h>

#include "../include/burn.h"
#include "../include/tally.h"

APART static void *work_in_plugin(void *unused)
{
    BURN(0.2);
    return unused;
}

__attribute__((constructor)) static void on_load(void)
{
    start();
    CALL(MPI_Barrier, MPI_COMM_WORLD);
}

void step(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_in_plugin, NULL);
    pthread_join(thread, NULL);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
}

int end(void)
{
    return finish();
}
