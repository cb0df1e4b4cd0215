/* Mistakes on 3 ranks, and then programs that only look like one. The argument names one, and
 * comments mark the lines that tests look for. */
#include <mpi.h>
#include <stddef.h>
#include <string.h>

#include "../include/scenes.h"

#define WORLD MPI_COMM_WORLD
#define NO_STATUS MPI_STATUS_IGNORE

static int rank;
static double in[64], out[64];
static MPI_Request request;

struct particle {
    int id;
    double at[3];
};

static MPI_Datatype particle(MPI_Datatype id)
{
    MPI_Datatype type;
    MPI_Type_create_struct(2, (int[]){1, 3}, (MPI_Aint[]){0, offsetof(struct particle, at)},
                           (MPI_Datatype[]){id, MPI_DOUBLE}, &type);
    MPI_Type_commit(&type);
    return type;
}

static MPI_Datatype strided(int count, MPI_Datatype of)
{
    MPI_Datatype type;
    MPI_Type_vector(count, 1, 2, of, &type);
    MPI_Type_commit(&type);
    return type;
}

/* From rank 0 to rank 1, which may not say so. */
static void pass(int count, MPI_Datatype type, int room, MPI_Datatype wanted, int source)
{
    if (rank == 0)
        MPI_Send(out, count, type, 1, 7, WORLD); /* send */
    if (rank == 1)
        MPI_Recv(in, room, wanted, source, source ? MPI_ANY_TAG : 7, WORLD,
                 NO_STATUS); /* receive */
}

SCENE(types)
{
    for (int i = 0; i < 1000; i++)
        pass(10, MPI_INT, 10, i < 997 ? MPI_INT : MPI_FLOAT, 0);
}

SCENE(wildcard)
{
    pass(2, MPI_DOUBLE, 4, MPI_INT, MPI_ANY_SOURCE);
}

SCENE(truncation)
{
    pass(10, MPI_INT, 5, MPI_INT, 0);
}

SCENE(wild_truncation)
{
    pass(10, MPI_DOUBLE, 10, MPI_FLOAT, MPI_ANY_SOURCE);
}

SCENE(returned)
{
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    pass(9, MPI_INT, 1, MPI_INT, MPI_ANY_SOURCE);
}

SCENE(derived)
{
    pass(2, particle(MPI_INT), 2, particle(MPI_FLOAT), 0);
}

SCENE(persistent)
{
    if (rank == 0)
        MPI_Send_init(out, 1, MPI_LONG, 1, 0, WORLD, &request); /* prepare */
    if (rank == 1)
        MPI_Irecv(in, 1, MPI_DOUBLE, MPI_ANY_SOURCE, 0, WORLD, &request); /* post */
    if (rank == 0)
        MPI_Start(&request);
    if (rank < 2)
        MPI_Wait(&request, NO_STATUS);
}

SCENE(bcast_types)
{
    MPI_Bcast(in, 4, rank == 2 ? MPI_FLOAT : MPI_INT, 0, WORLD); /* bcast_types */
}

SCENE(gatherv)
{
    MPI_Gatherv(out, 1, MPI_INT, in, (int[]){1, 1, 2}, (int[]){0, 1, 2}, MPI_INT, 0,
                WORLD); /* gatherv */
}

SCENE(counts)
{
    MPI_Allreduce(out, in, rank == 1 ? 8 : 4, MPI_INT, MPI_SUM, WORLD); /* counts */
}

SCENE(operations)
{
    MPI_Allreduce(out, in, 1, MPI_DOUBLE, rank == 2 ? MPI_MAX : MPI_SUM, WORLD); /* operations */
}

SCENE(functions)
{
    if (rank == 0)
        MPI_Barrier(WORLD); /* barrier */
    else
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* allreduce */
}

SCENE(lonely)
{
    if (rank == 0)
        MPI_Bcast(out, 1, MPI_INT, 0, WORLD); /* lonely */
}

SCENE(roots)
{
    MPI_Bcast(out, 1, MPI_INT, rank == 1, WORLD); /* roots */
}

/* World rank 1 is rank 0 of the two. */
SCENE(world_root)
{
    MPI_Comm two;
    MPI_Comm_split(WORLD, rank > 0, 0, &two);
    if (rank > 0)
        MPI_Bcast(out, 1, MPI_INT, rank == 1 ? rank : 0, two); /* world_root */
}

SCENE(no_such_root)
{
    MPI_Comm two;
    MPI_Comm_split(WORLD, rank > 0, 0, &two);
    MPI_Barrier(WORLD);
    if (rank > 0)
        MPI_Bcast(out, 1, MPI_INT, 2, two); /* no_such_root */
    MPI_Barrier(WORLD);
}

SCENE(unreceived)
{
    pass(1, MPI_INT, 1, MPI_INT, 0);
    if (rank == 0)
        MPI_Send(out, 3, MPI_INT, 1, 8, WORLD); /* unreceived */
    MPI_Barrier(WORLD);
}

SCENE(leak)
{
    MPI_Request other;
    if (rank == 0) {
        MPI_Isend(out, 1, MPI_INT, 1, 3, WORLD, &other);
        MPI_Isend(out, 1, MPI_INT, 1, 3, WORLD, &request); /* leak */
        MPI_Wait(&other, NO_STATUS);
    }
    for (int i = 0; i < 2 && rank == 1; i++)
        MPI_Recv(in, 1, MPI_INT, 0, 3, WORLD, NO_STATUS);
}

static void legal_messages(void)
{
    MPI_Request both[2];
    MPI_Message message;
    int size = 0;
    pass(6, MPI_INT, 2, strided(3, MPI_INT), 0);
    pass(1, strided(2, particle(MPI_INT)), 3, particle(MPI_INT), MPI_ANY_SOURCE);
    pass(1, MPI_INT, 1, particle(MPI_INT), 0);
    pass(3, MPI_2INT, 6, MPI_INT, 0);
    pass(0, MPI_INT, 1, MPI_FLOAT, 0);
    pass(2, MPI_INT, 64, MPI_PACKED, 0);
    MPI_Pack(in, 2, MPI_FLOAT, out, sizeof out, &size, WORLD);
    pass(size, MPI_PACKED, 2, MPI_FLOAT, 0);
    /* Tags overtake each other, and so do the ends of wildcards. */
    if (rank == 0) {
        MPI_Send(out, 1, MPI_INT, 1, 1, WORLD);
        MPI_Send(out, 1, MPI_FLOAT, 1, 14, WORLD);
        MPI_Send(out, 1, MPI_INT, 1, 2, WORLD);
        MPI_Send(out, 1, MPI_DOUBLE, 1, 2, WORLD);
        MPI_Send(out, 1, MPI_FLOAT, 1, 3, WORLD);
        MPI_Send(out, 1, MPI_INT, 1, 3, WORLD);
        MPI_Isend(out, 1, MPI_INT, 1, 4, WORLD, &request);
        MPI_Request_free(&request);
    }
    if (rank == 1) {
        MPI_Recv(in, 1, MPI_FLOAT, 0, 14, WORLD, NO_STATUS);
        MPI_Recv(in, 1, MPI_INT, 0, 1, WORLD, NO_STATUS);
        MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 2, WORLD, &both[0]);
        MPI_Irecv(in + 1, 1, MPI_DOUBLE, 0, 2, WORLD, &both[1]);
        MPI_Wait(&both[1], NO_STATUS);
        MPI_Wait(&both[0], NO_STATUS);
        MPI_Mprobe(0, 3, WORLD, &message, NO_STATUS);
        MPI_Recv(in, 1, MPI_INT, 0, 3, WORLD, NO_STATUS);
        MPI_Mrecv(in, 1, MPI_FLOAT, &message, NO_STATUS);
        MPI_Recv(in, 1, MPI_INT, 0, 4, WORLD, NO_STATUS);
        MPI_Irecv(in, 1, MPI_FLOAT, 0, 7, WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, NO_STATUS);
    }
    MPI_Barrier(WORLD);
    pass(1, MPI_INT, 1, MPI_INT, 0);
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 0, in, 1, MPI_FLOAT, MPI_PROC_NULL, 0, WORLD,
                 NO_STATUS);
}

static void legal_collectives(void)
{
    const int counts[] = {1, 0, 2}, places[] = {0, 1, 1};
    MPI_Datatype none = MPI_DATATYPE_NULL;
    MPI_Bcast(in, rank ? 1 : 4, rank ? strided(4, MPI_INT) : MPI_INT, 0, WORLD);
    MPI_Gather(rank ? out : MPI_IN_PLACE, rank ? 2 : 9, rank ? MPI_INT : none, in, rank ? 7 : 1,
               rank ? none : MPI_2INT, 0, WORLD);
    MPI_Scatterv(out, rank ? NULL : counts, places, MPI_INT, rank ? in : MPI_IN_PLACE,
                 rank ? counts[rank] : 5, MPI_INT, 0, WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, rank, none, in, counts, places, MPI_DOUBLE, WORLD);
    MPI_Alltoall(MPI_IN_PLACE, rank, none, in, 2, MPI_FLOAT, WORLD);
    MPI_Reduce(rank ? out : MPI_IN_PLACE, in, 2, MPI_DOUBLE_INT, MPI_MAXLOC, 0, WORLD);
    MPI_Reduce_scatter(out, in, counts, MPI_INT, MPI_SUM, WORLD);

    MPI_Comm half, inter;
    MPI_Comm_split(WORLD, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, rank ? 0 : 1, 99, &inter);
    int root = rank == 0 ? 1 : rank == 2 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(in, rank == 1 ? 3 : 2, rank == 1 ? MPI_FLOAT : MPI_INT, root, inter);
    MPI_Gather(out, 3, MPI_INT, in, rank == 2 ? 3 : 1, MPI_INT, root, inter);
    MPI_Allgather(out, 2, rank ? MPI_INT : MPI_FLOAT, in, 2, rank ? MPI_FLOAT : MPI_INT, inter);
    MPI_Reduce_scatter_block(out, in, rank ? 1 : 2, MPI_INT, MPI_SUM, inter);
}

SCENE(legal)
{
    legal_messages();
    legal_collectives();
}

/* Rank 0 alone makes so many communicators that its check has to stop. */
SCENE(communicators)
{
    MPI_Comm comm;
    for (int i = 0; i < 3000 && rank == 0; i++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comm);
        MPI_Barrier(comm);
        MPI_Comm_free(&comm);
    }
    MPI_Comm_dup(WORLD, &comm);
    if (rank == 1)
        MPI_Send(out, 1, MPI_INT, 0, 0, comm);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_INT, 1, 0, comm, NO_STATUS);
}

/* The error is this communicator's to return. */
SCENE(invalid)
{
    MPI_Comm comm;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    if (MPI_Send(out, 1, (MPI_Datatype)12345, 0, 0, comm) == MPI_SUCCESS)
        MPI_Abort(WORLD, 1);
}

/* Of 30,000 messages in changing sizes, the last is wrong. */
SCENE(many)
{
    for (int i = 0; i < 30000; i++)
        pass(1 + i % 2, MPI_INT, 1 + i % 2, i < 29999 ? MPI_INT : MPI_FLOAT, 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    play(argv[1]);
    return MPI_Finalize();
}
