/* Calls that repeat at one site, on 2 ranks, far beyond the trace's budget, while what the site did
 * last time keeps ceasing to be true: sizes, peers, communicators, datatypes, and success. Each
 * rank also writes "traffic.RANK": the messages and bytes that it sent to ranks 0 and 1. */
#include "../include/tally.h"

#define WORLD MPI_COMM_WORLD
enum { PHASES = 12, ROUNDS = 1500, MOST = 600 };

static int out[4 * MOST], in[4 * MOST];
static long long messages[2], bytes[2];

/* How things stand for one phase. */
struct phase {
    MPI_Comm comm;
    MPI_Datatype type;
    int me, width;
    int reversed;
};

static long long sent(const struct phase *p, int dest, int count)
{
    if (dest == MPI_PROC_NULL)
        return 0;
    int world = p->reversed ? 1 - dest : dest;
    messages[world]++;
    bytes[world] += (long long)count * p->width;
    return (long long)count * p->width;
}

static void ping_pong(const struct phase *p, int count, int source)
{
    for (int turn = 0; turn < 2; turn++)
        if (turn == p->me)
            MOVE(sent(p, 1 - p->me, count), 0, MPI_Send, out, count, p->type, 1 - p->me, 5,
                 p->comm);
        else
            MOVE(0, 1LL * count * p->width, MPI_Recv, in, MOST, p->type, source, MPI_ANY_TAG,
                 p->comm, MPI_STATUS_IGNORE);
}

static void exchange(const struct phase *p, int count, int peer, int source, int round)
{
    MPI_Request r[2];
    MPI_Status status;
    int flag = 0, got = -1;
    long long arrives = peer == MPI_PROC_NULL ? 0 : 1LL * count * p->width;
    MOVE(0, arrives, MPI_Irecv, in, MOST, p->type, source, 6, p->comm, &r[0]);
    MOVE(sent(p, peer, count), 0, MPI_Isend, out, count, p->type, peer, 6, p->comm, &r[1]);
    while (round % 50 == 7 && !flag)
        CALL(MPI_Request_get_status, r[0], &flag, MPI_STATUS_IGNORE);
    while (round % 50 == 9 && !flag)
        CALL(MPI_Test, &r[0], &flag, &status);
    for (int i = 0; i < 2; i++)
        CALL(MPI_Wait, &r[1 - i], round % 50 == 9 ? MPI_STATUS_IGNORE : &status);
    CALL(MPI_Get_count, &status, p->type, &got);
    REQUIRE(1LL * got * p->width == arrives);
}

static void collectives(const struct phase *p, int count, int root)
{
    long long all = 1LL * count * p->width, ints = 4LL * count;
    MOVE(p->me == root ? all : 0, p->me == root ? 0 : all, MPI_Bcast, in, count, p->type, root,
         p->comm);
    MOVE(ints, p->me == root ? ints : 0, MPI_Reduce, out, in, count, MPI_INT, MPI_SUM, root,
         p->comm);
    MOVE(ints, ints, MPI_Allreduce, out, in, count, MPI_INT, MPI_SUM, p->comm);
    CALL(MPI_Barrier, p->comm);
}

/* One receive in 10 is cancelled, and one send in 10 fails. */
static void mishaps(const struct phase *p, int round)
{
    MPI_Request r;
    int cancelled = round % 10 == 3, tag = round % 10 == 3 ? -77 : 8;
    MOVE(0, cancelled ? 0 : p->width, MPI_Irecv, in, 1, p->type, p->me, 8, p->comm, &r);
    tally("MPI_Send", 1, cancelled ? 0 : sent(p, p->me, 1), 0);
    REQUIRE((MPI_Send(out, 1, p->type, p->me, tag, p->comm) != MPI_SUCCESS) == cancelled);
    if (cancelled)
        CALL(MPI_Cancel, &r);
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
}

/* The last poll finds a message. */
static void polling(const struct phase *p)
{
    MPI_Request r;
    int flag = 0, index;
    MOVE(0, 3LL * p->width, MPI_Irecv, in, MOST, p->type, p->me, 9, p->comm, &r);
    for (int i = 0; !flag; i++) {
        if (i == 20000)
            MOVE(sent(p, p->me, 3), 0, MPI_Send, out, 3, p->type, p->me, 9, p->comm);
        CALL(MPI_Iprobe, MPI_ANY_SOURCE, 10, p->comm, &flag, MPI_STATUS_IGNORE);
        REQUIRE(!flag);
        CALL(MPI_Testany, 1, &r, &index, &flag, MPI_STATUS_IGNORE);
    }
}

static void run(const struct phase *p)
{
    static const int counts[] = {2, 2, 3, 2, 0, 0, 2, MOST, MOST - 1, 2, 3};
    for (int round = 0; round < ROUNDS; round++) {
        int count = counts[round / 8 % 11], other = 1 - p->me;
        int peer = round % 30 < 4 ? MPI_PROC_NULL : round % 30 < 10 ? p->me : other;
        ping_pong(p, count, round % 20 < 4 ? MPI_ANY_SOURCE : other);
        exchange(p, count, peer, round % 30 > 24 ? MPI_ANY_SOURCE : peer, round);
        collectives(p, count, round / 5 % 2);
        mishaps(p, round);
    }
    polling(p);
}

int main(void)
{
    start();
    for (int i = 0; i < PHASES; i++) {
        /* MPI gives each phase's handles the values of the last. */
        struct phase p = {.comm = WORLD, .reversed = i % 3 == 1, .width = 4 * (1 + i % 4)};
        if (i % 3)
            CALL(MPI_Comm_split, WORLD, 0, p.reversed ? -rank : rank, &p.comm);
        CALL(MPI_Comm_set_errhandler, p.comm, MPI_ERRORS_RETURN);
        CALL(MPI_Comm_rank, p.comm, &p.me);
        CALL(MPI_Type_contiguous, p.width / 4, MPI_INT, &p.type);
        CALL(MPI_Type_commit, &p.type);
        run(&p);
        CALL(MPI_Type_free, &p.type);
        if (i % 3)
            CALL(MPI_Comm_free, &p.comm);
    }
    /* Two regions share one site, and nothing is freed in between. */
    for (int i = 0; i < 3000; i++) {
        const char *name = i / 100 % 3 ? "twice" : "once";
        CALL(MPI_Pcontrol, 1, name);
        CALL(MPI_Barrier, WORLD);
        CALL(MPI_Pcontrol, -1, name);
    }
    FILE *f = open_for_rank("traffic", rank, "w");
    REQUIRE(f);
    fprintf(f, "%lld %lld %lld %lld\n", messages[0], bytes[0], messages[1], bytes[1]);
    fclose(f);
    return finish();
}
