/* The six loops of the benchmark, on 2 ranks. Rank 0 prints, for each, the
 * nanoseconds a call took in the fastest of 15 batches. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
enum { BATCHES = 15, ROUNDS = 10000 };

static int rank, flag;
static double out, in;
static MPI_Request never;

static void null_send(void)
{
    MPI_Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
}

static void to_self(void)
{
    MPI_Request r;
    MPI_Irecv(&in, 1, MPI_DOUBLE, rank, 1, WORLD, &r);
    MPI_Send(&out, 1, MPI_DOUBLE, rank, 1, WORLD);
    MPI_Wait(&r, MPI_STATUS_IGNORE);
}

static void probe(void)
{
    MPI_Iprobe(MPI_ANY_SOURCE, 2, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void test(void)
{
    MPI_Test(&never, &flag, MPI_STATUS_IGNORE);
}

static void ping_pong(void)
{
    if (rank == 0)
        MPI_Send(&out, 1, MPI_DOUBLE, 1, 3, WORLD);
    MPI_Recv(&in, 1, MPI_DOUBLE, 1 - rank, 3, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        MPI_Send(&out, 1, MPI_DOUBLE, 0, 3, WORLD);
}

static void allreduce(void)
{
    MPI_Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static void measure(const char *name, void (*round)(void), int calls)
{
    double best = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        MPI_Barrier(WORLD);
        double start = MPI_Wtime();
        for (int i = 0; i < ROUNDS; i++)
            round();
        double took = MPI_Wtime() - start;
        best = took < best ? took : best;
    }
    if (rank == 0)
        printf("loop %s %f\n", name, best * 1e9 / ROUNDS / calls);
}

int main(void)
{
    static double unused;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    measure("send", null_send, 1);
    measure("irecv+send+wait", to_self, 3);
    measure("iprobe", probe, 1);
    MPI_Irecv(&unused, 1, MPI_DOUBLE, rank, 99, WORLD, &never);
    measure("test", test, 1);
    MPI_Send(&out, 1, MPI_DOUBLE, rank, 99, WORLD);
    MPI_Wait(&never, MPI_STATUS_IGNORE);
    measure("ping-pong", ping_pong, 2);
    measure("allreduce", allreduce, 1);
    return MPI_Finalize();
}
