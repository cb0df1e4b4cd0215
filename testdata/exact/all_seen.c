/* Spends its time where a profiler might suspect MPI calls that it has not seen.
 * There are none: every function here is either wrapped, or left alone on purpose. */
#include <mpi.h>

#include "../include/burn.h"

/* Repeats a statement for 0.1 s of CPU time. */
#define REPEAT(statement)                                                                          \
    for (double end = thread_seconds() + 0.1; thread_seconds() < end;)                             \
        for (int i = 0; i < 20000; i++)                                                            \
    statement

/* The program's own functions, with names like MPI's. */
APART void MPI_Something(void)
{
    BURN(0.1);
}

APART void mpi_barrier_of_mine(void)
{
    BURN(0.1);
}

static void calls_allowed_at_any_time(void)
{
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int answer = 0;
    REPEAT(MPI_Initialized(&answer));
    REPEAT(MPI_Get_library_version(version, &answer));
}

static void calls_not_wrapped(void)
{
    volatile double time = 0;
    volatile int handle = 0;
    int count = 0;
    REPEAT(time = MPI_Wtime());
    REPEAT(time = MPI_Wtick());
#ifndef MPI_ABI
    REPEAT(handle = MPI_Comm_c2f(MPI_COMM_WORLD));
#endif
    REPEAT(MPI_T_cvar_get_num(&count));
    (void)time;
    (void)handle;
}

/* Much of the time of such calls passes on the way into and out of the profiler. */
static void brief_calls(void)
{
    int answer = 0;
    MPI_Request request = MPI_REQUEST_NULL;
    REPEAT(MPI_Comm_rank(MPI_COMM_WORLD, &answer));
    REPEAT(MPI_Send(&answer, 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD));
    REPEAT(MPI_Test(&request, &answer, MPI_STATUS_IGNORE));
    REPEAT(MPI_Pcontrol(2));
    int in = 1;
    REPEAT(MPI_Allreduce(&in, &answer, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF));
}

int main(int argc, char **argv)
{
    int level = 0;
    calls_allowed_at_any_time();
    MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
    MPI_Init(&argc, &argv);
    MPI_Something();
    mpi_barrier_of_mine();
    calls_not_wrapped();
    brief_calls();
    MPI_T_finalize();
    MPI_Finalize();
    calls_allowed_at_any_time();
    return 0;
}
