/* Point-to-point calls around a ring. Receives are posted larger than their messages. */
#include "../include/tally.h"

#define WORLD MPI_COMM_WORLD
enum { ROOM = 100, MANY = 40 };

static int left, right;
static int out[ROOM], in[MANY][ROOM];

static void blocking(void)
{
    static char buffer[4096];
    MPI_Request r;
    MPI_Status status;
    void *detached;
    int detached_size;
    CALL(MPI_Buffer_attach, buffer, sizeof buffer);
    MOVE(12, 0, MPI_Bsend, out, 3, MPI_INT, right, 0, WORLD);
    MOVE(0, 12, MPI_Recv, in, ROOM, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Buffer_detach, &detached, &detached_size);

    MOVE(0, 16, MPI_Irecv, in, ROOM, MPI_DOUBLE, left, 1, WORLD, &r);
    CALL(MPI_Barrier, WORLD);
    MOVE(16, 0, MPI_Rsend, out, 2, MPI_DOUBLE, right, 1, WORLD);
    CALL(MPI_Wait, &r, &status);
    REQUIRE(status.MPI_SOURCE == left && status.MPI_TAG == 1);

    MOVE(4 * (rank + 1), 4 * (left + 1), MPI_Sendrecv, out, rank + 1, MPI_INT, right, 2, in, ROOM,
         MPI_INT, left, 2, WORLD, MPI_STATUS_IGNORE);
    MOVE(7, 7, MPI_Sendrecv_replace, in, 7, MPI_CHAR, right, 3, left, 3, WORLD, &status);

    CALL(MPI_Send, out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD);
    CALL(MPI_Recv, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &status);
    CALL(MPI_Irecv, in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &r);
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE); /* now MPI_REQUEST_NULL */
}

/* Posts n receives and n sends, interleaved, whose sizes all differ. */
static void post(int n, MPI_Request *r)
{
    for (int i = 0; i < n; i++) {
        MOVE(0, 4 * i, MPI_Irecv, in[i], ROOM, MPI_INT, left, 10 + i, WORLD, &r[2 * i]);
        MOVE(4 * i, 0, MPI_Isend, out, i, MPI_INT, right, 10 + i, WORLD, &r[2 * i + 1]);
    }
}

static void completions(int n, MPI_Status *statuses)
{
    MPI_Request r[2 * MANY];
    MPI_Status *one = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int flag = 0, index, done, indices[2 * MANY];
    post(n, r);
    CALL(MPI_Waitall, 2 * n, r, statuses);
    post(n, r);
    while (!flag)
        CALL(MPI_Testall, 2 * n, r, &flag, statuses);
    post(n, r);
    for (index = 0; index != MPI_UNDEFINED;)
        CALL(MPI_Waitany, 2 * n, r, &index, one);
    post(n, r);
    for (flag = 0; !flag || index != MPI_UNDEFINED;)
        CALL(MPI_Testany, 2 * n, r, &index, &flag, one);
    post(n, r);
    for (done = 0; done != MPI_UNDEFINED;)
        CALL(MPI_Waitsome, 2 * n, r, &done, indices, statuses);
    post(n, r);
    for (done = 0; done != MPI_UNDEFINED;)
        CALL(MPI_Testsome, 2 * n, r, &done, indices, statuses);
    post(n, r);
    for (int i = 0; i < 2 * n; i++)
        for (flag = 0; !flag;)
            CALL(MPI_Test, &r[i], &flag, one);
}

static void unusual_ends(void)
{
    MPI_Request r;
    int flag = 0;
    CALL(MPI_Irecv, in, ROOM, MPI_INT, left, 999, WORLD, &r);
    CALL(MPI_Cancel, &r);
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);

    /* Seen to be complete twice, then freed: the bytes count once. */
    MOVE(0, 36, MPI_Irecv, in, ROOM, MPI_INT, left, 4, WORLD, &r);
    MOVE(36, 0, MPI_Ssend, out, 9, MPI_INT, right, 4, WORLD);
    while (!flag)
        CALL(MPI_Request_get_status, r, &flag, MPI_STATUS_IGNORE);
    CALL(MPI_Request_get_status, r, &flag, MPI_STATUS_IGNORE);
    CALL(MPI_Request_free, &r);
}

static void persistent(void)
{
    MPI_Request r[2];
    CALL(MPI_Recv_init, in, ROOM, MPI_INT, MPI_ANY_SOURCE, 5, WORLD, &r[0]);
    CALL(MPI_Send_init, out, 6, MPI_INT, right, 5, WORLD, &r[1]);
    CALL(MPI_Waitall, 2, r, MPI_STATUSES_IGNORE); /* inactive */
    for (int i = 0; i < 3; i++) {
        MOVE(24, 24, MPI_Startall, 2, r);
        CALL(MPI_Waitall, 2, r, MPI_STATUSES_IGNORE);
        MOVE(0, 24, MPI_Start, &r[0]);
        MOVE(24, 0, MPI_Start, &r[1]);
        CALL(MPI_Waitall, 2, r, MPI_STATUSES_IGNORE);
        CALL(MPI_Wait, &r[0], MPI_STATUS_IGNORE); /* inactive again */
    }
    CALL(MPI_Request_free, &r[0]);
    CALL(MPI_Request_free, &r[1]);
}

static void matched(void)
{
    MPI_Request r[3];
    MPI_Message m;
    int flag = 0;
    MOVE(20, 0, MPI_Issend, out, 5, MPI_INT, right, 6, WORLD, &r[0]);
    MOVE(44, 0, MPI_Isend, out, 11, MPI_INT, right, 7, WORLD, &r[1]);
    CALL(MPI_Probe, left, 6, WORLD, MPI_STATUS_IGNORE);
    CALL(MPI_Mprobe, MPI_ANY_SOURCE, 6, WORLD, &m, MPI_STATUS_IGNORE);
    MOVE(0, 20, MPI_Mrecv, in, ROOM, MPI_INT, &m, MPI_STATUS_IGNORE);
    while (!flag)
        CALL(MPI_Improbe, left, 7, WORLD, &flag, &m, MPI_STATUS_IGNORE);
    MOVE(0, 44, MPI_Imrecv, in, ROOM, MPI_INT, &m, &r[2]);
    CALL(MPI_Waitall, 3, r, MPI_STATUSES_IGNORE);
    CALL(MPI_Mprobe, MPI_PROC_NULL, 6, WORLD, &m, MPI_STATUS_IGNORE);
    CALL(MPI_Mrecv, in, ROOM, MPI_INT, &m, MPI_STATUS_IGNORE);
}

static void datatypes(void)
{
    MPI_Datatype type;
    MPI_Request r;
    /* MPI gives each of these the handle of the one before. The gaps do not count. */
    for (int n = 1; n <= 4; n++) {
        CALL(MPI_Type_vector, n, 1, 2, MPI_INT, &type);
        CALL(MPI_Type_commit, &type);
        MOVE(0, 12 * n, MPI_Irecv, in, 5, type, left, 8, WORLD, &r);
        MOVE(12 * n, 0, MPI_Send, out, 3, type, right, 8, WORLD);
        CALL(MPI_Type_free, &type);
        CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
    }
    /* Count times size is 2^35. With one member, MPI touches no buffer. */
    CALL(MPI_Type_contiguous, 1 << 12, MPI_DOUBLE, &type);
    CALL(MPI_Type_commit, &type);
    MOVE(1LL << 35, 0, MPI_Bcast, out, 1 << 20, type, 0, MPI_COMM_SELF);
    CALL(MPI_Type_free, &type);
}

static void mpi4(void)
{
#if MPI_VERSION >= 4
    MPI_Request r[2];
    MOVE(0, 28, MPI_Irecv_c, in, ROOM, MPI_INT, left, 9, WORLD, &r[0]);
    MOVE(28, 0, MPI_Send_c, out, 7, MPI_INT, right, 9, WORLD);
    CALL(MPI_Wait, &r[0], MPI_STATUS_IGNORE);
    MOVE(5LL << 32, 0, MPI_Bcast_c, out, 5LL << 32, MPI_BYTE, 0, MPI_COMM_SELF);
#endif
#if (MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5) && !defined(NO_PARTITIONS)
    MPI_Request p[2];
    CALL(MPI_Precv_init, in, 2, 5, MPI_INT, left, 9, WORLD, MPI_INFO_NULL, &p[0]);
    CALL(MPI_Psend_init, out, 2, 5, MPI_INT, right, 9, WORLD, MPI_INFO_NULL, &p[1]);
    for (int i = 0; i < 2; i++) {
        MOVE(40, 40, MPI_Startall, 2, p);
        CALL(MPI_Pready, 0, p[1]);
        CALL(MPI_Pready_range, 1, 1, p[1]);
        CALL(MPI_Waitall, 2, p, MPI_STATUSES_IGNORE);
    }
    CALL(MPI_Request_free, &p[0]);
    CALL(MPI_Request_free, &p[1]);
#endif
}

int main(void)
{
    static MPI_Status statuses[2 * MANY];
    start();
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    blocking();
    completions(3, MPI_STATUSES_IGNORE);
    completions(3, statuses);
    completions(MANY, MPI_STATUSES_IGNORE);
    unusual_ends();
    persistent();
    matched();
    datatypes();
    mpi4();
    return finish();
}
