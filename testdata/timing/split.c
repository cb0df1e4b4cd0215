/* Splits 1.5 s of each thread's CPU time 60/30/10. With OpenMP there are two threads. */
#include <mpi.h>

#include "../include/burn.h"

#ifdef _OPENMP
#define EACH_THREAD _Pragma("omp parallel num_threads(2)")
#else
#define EACH_THREAD
#endif

APART void sixty(void)
{
    EACH_THREAD BURN(0.3); /* marks sixty */
}

static inline __attribute__((always_inline)) void thirty(void)
{
    BURN(0.15); /* marks thirty */
}

APART void ten(void)
{
    EACH_THREAD BURN(0.05);
}

APART void holder(void)
{
    EACH_THREAD thirty();
}

int main(void)
{
    MPI_Init(0, 0);
    for (int i = 0; i < 3; i++) {
        sixty();
        holder();
        ten();
        MPI_Barrier(MPI_COMM_WORLD); /* marks the barrier */
    }
    return MPI_Finalize();
}
