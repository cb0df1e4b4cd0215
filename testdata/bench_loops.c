/* The six loops of the benchmark, on 2 ranks. Rank 0 prints, for each, the
 * nanoseconds a call took in the fastest of 100 batches. The loops take turns,
 * so that a busy moment of the host spoils no loop's every batch. */
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
enum { BATCHES = 100, ROUNDS = 10000 };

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

static struct loop {
    const char *name;
    void (*round)(void);
    int calls;
    double best;
} loops[] = {
    {"send", null_send, 1, 1e9},      {"irecv+send+wait", to_self, 3, 1e9},
    {"iprobe", probe, 1, 1e9},        {"test", test, 1, 1e9},
    {"ping-pong", ping_pong, 2, 1e9}, {"allreduce", allreduce, 1, 1e9},
};
enum { LOOPS = sizeof loops / sizeof loops[0] };

static void measure(struct loop *loop)
{
    static double unused;
    if (loop->round == test)
        MPI_Irecv(&unused, 1, MPI_DOUBLE, rank, 99, WORLD, &never);
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < ROUNDS; i++)
        loop->round();
    double took = MPI_Wtime() - start;
    loop->best = took < loop->best ? took : loop->best;
    if (loop->round == test) {
        MPI_Send(&out, 1, MPI_DOUBLE, rank, 99, WORLD);
        MPI_Wait(&never, MPI_STATUS_IGNORE);
    }
}

int main(void)
{
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    for (int i = 0; i < BATCHES * LOOPS; i++)
        measure(&loops[i % LOOPS]);
    for (int i = 0; rank == 0 && i < LOOPS; i++)
        printf("loop %s %f\n", loops[i].name, loops[i].best * 1e9 / ROUNDS / loops[i].calls);
    return MPI_Finalize();
}
