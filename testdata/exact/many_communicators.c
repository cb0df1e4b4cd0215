/* Makes, uses and frees as many communicators as its first argument says. Rank 1 is late, in slow,
 * for a reduction: if the second argument is "last", ten times on one more communicator, and if it
 * is "some", on ten of the many. Each rank measures how long it waited there, and how long all its
 * reductions took. */
#include <string.h>

#include "../include/burn.h"
#include "../include/tally.h"

APART static void slow(void)
{
    BURN(0.05);
}

static double waited, in_reductions;

static void reduce(MPI_Comm comm, int late)
{
    int sum = 1;
    if (late && rank == 1)
        slow();
    double start = MPI_Wtime();
    MOVE(4, 4, MPI_Allreduce, MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    double took = MPI_Wtime() - start;
    in_reductions += took;
    waited += late ? took : 0;
}

static MPI_Comm make(long i, MPI_Group group)
{
    MPI_Comm comm;
    if (i % 16 == 1)
        CALL(MPI_Comm_split, MPI_COMM_WORLD, 0, (int)(i / 16 % 2) * -rank, &comm);
    else if (i % 16 == 2)
        CALL(MPI_Comm_create_group, MPI_COMM_WORLD, group, 0, &comm);
    else
        CALL(MPI_Comm_dup, MPI_COMM_WORLD, &comm);
    return comm;
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 3);
    long count = strtol(argv[1], NULL, 10);
    int some = !strcmp(argv[2], "some"), early = 0;
    start();
    MPI_Group group;
    CALL(MPI_Comm_group, MPI_COMM_WORLD, &group);

    /* This receive outlives its communicator, and all the others. */
    MPI_Request request;
    MPI_Comm comm = make(0, group);
    MOVE(0, 4, MPI_Irecv, &early, 1, MPI_INT, 1 - rank, 0, comm, &request);
    MOVE(4, 0, MPI_Send, &some, 1, MPI_INT, 1 - rank, 0, comm);
    CALL(MPI_Comm_set_name, comm, "first");
    CALL(MPI_Comm_free, &comm);

    for (long i = 0; i < count; i++) {
        comm = make(i, group);
        reduce(comm, some && i % (count / 10) == 5);
        CALL(MPI_Comm_free, &comm);
    }
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);

    comm = make(0, group);
    CALL(MPI_Comm_set_name, comm, "last");
    for (int i = 0; i < 10; i++)
        reduce(comm, !some);
    CALL(MPI_Comm_free, &comm);
    measured(rank, "waited", waited);
    measured(rank, "in_reductions", in_reductions);
    return finish();
}
