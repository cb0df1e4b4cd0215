/* The least that a profiler which times every call can cost: two timestamps. */
#include <mpi.h>
#include <stdint.h>
#include <time.h>

uint64_t bare_total;

static inline uint64_t now(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000U + (uint64_t)t.tv_nsec;
#endif
}

#define TIMED(name, parameters, arguments)                                                         \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        uint64_t start = now();                                                                    \
        int result = PMPI_##name arguments;                                                        \
        bare_total += now() - start;                                                               \
        return result;                                                                             \
    }

TIMED(Send, (const void *b, int n, MPI_Datatype t, int to, int tag, MPI_Comm c),
      (b, n, t, to, tag, c))
TIMED(Recv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Status *s),
      (b, n, t, from, tag, c, s))
TIMED(Irecv, (void *b, int n, MPI_Datatype t, int from, int tag, MPI_Comm c, MPI_Request *r),
      (b, n, t, from, tag, c, r))
TIMED(Wait, (MPI_Request * r, MPI_Status *s), (r, s))
TIMED(Test, (MPI_Request * r, int *flag, MPI_Status *s), (r, flag, s))
TIMED(Iprobe, (int from, int tag, MPI_Comm c, int *flag, MPI_Status *s), (from, tag, c, flag, s))
TIMED(Allreduce, (const void *in, void *out, int n, MPI_Datatype t, MPI_Op op, MPI_Comm c),
      (in, out, n, t, op, c))
