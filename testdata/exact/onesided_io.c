/* One-sided communication and MPI-IO, whose inner calls must not be counted. */
#include "../include/tally.h"

#define WORLD MPI_COMM_WORLD

static int out[64], in[64];
static MPI_Request r;

static void wait_for_it(void)
{
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
}

static void one_sided(void)
{
    MPI_Comm reversed;
    MPI_Win win;
    int *base, peer = (size - rank) % size;
    CALL(MPI_Comm_split, WORLD, 0, -rank, &reversed);
    CALL(MPI_Win_allocate, sizeof in, sizeof(int), MPI_INFO_NULL, reversed, &base, &win);
#ifdef OPEN_MPI /* the window outlives it; Intel MPI crashes on this, with or without a profiler   \
                 */
    CALL(MPI_Comm_free, &reversed);
#endif
    CALL(MPI_Win_fence, 0, win);
    MOVE(12, 0, MPI_Put, out, 3, MPI_INT, peer, 0, 3, MPI_INT, win);
    MOVE(0, 20, MPI_Get, in, 5, MPI_INT, peer, 8, 5, MPI_INT, win);
    MOVE(8, 0, MPI_Accumulate, out, 2, MPI_INT, peer, 16, 2, MPI_INT, MPI_SUM, win);
    CALL(MPI_Put, out, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win);
#if MPI_VERSION >= 4
    MOVE(4, 0, MPI_Put_c, out, 1, MPI_INT, peer, 4, 1, MPI_INT, win);
#endif
    CALL(MPI_Win_fence, MPI_MODE_NOSUCCEED, win);

    CALL(MPI_Win_lock, MPI_LOCK_SHARED, peer, 0, win);
    MOVE(16, 16, MPI_Get_accumulate, out, 4, MPI_INT, in, 4, MPI_INT, peer, 0, 4, MPI_INT, MPI_SUM,
         win);
    MOVE(0, 16, MPI_Get_accumulate, NULL, 4, MPI_DATATYPE_NULL, in + 4, 4, MPI_INT, peer, 0, 4,
         MPI_INT, MPI_NO_OP, win);
    MOVE(4, 4, MPI_Fetch_and_op, out, in + 8, MPI_INT, peer, 20, MPI_SUM, win);
    MOVE(8, 4, MPI_Compare_and_swap, out, out + 1, in + 9, MPI_INT, peer, 21, win);
    CALL(MPI_Win_flush, peer, win);
    MOVE(24, 0, MPI_Rput, out, 6, MPI_INT, peer, 24, 6, MPI_INT, win, &r);
    wait_for_it();
    MOVE(0, 28, MPI_Rget, in, 7, MPI_INT, peer, 32, 7, MPI_INT, win, &r);
    wait_for_it();
    MOVE(8, 8, MPI_Rget_accumulate, out, 2, MPI_INT, in, 2, MPI_INT, peer, 40, 2, MPI_INT, MPI_SUM,
         win, &r);
    wait_for_it();
    CALL(MPI_Win_unlock, peer, win);
    CALL(MPI_Win_free, &win);
}

static void files(void)
{
    MPI_File f;
    MPI_Offset mine = 100 * (MPI_Offset)rank, end = 100 * (MPI_Offset)size;
    CALL(MPI_File_open, WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &f);
    MOVE(100, 0, MPI_File_write_at_all, f, mine, out, 25, MPI_INT, MPI_STATUS_IGNORE);
    MOVE(8, 0, MPI_File_iwrite_at, f, mine, out, 2, MPI_INT, &r);
    wait_for_it();
    CALL(MPI_File_seek, f, mine, MPI_SEEK_SET);
    MOVE(12, 0, MPI_File_write, f, out, 3, MPI_INT, MPI_STATUS_IGNORE);
    MOVE(4, 0, MPI_File_write_all_begin, f, out, 1, MPI_INT);
    CALL(MPI_File_write_all_end, f, out, MPI_STATUS_IGNORE);
    CALL(MPI_File_sync, f);
    CALL(MPI_Barrier, WORLD);
    CALL(MPI_File_sync, f);

    MOVE(0, 40, MPI_File_read_at_all, f, mine, in, 10, MPI_INT, MPI_STATUS_IGNORE);
    /* A short read: 6 bytes, though Intel MPI's status claims all 64. */
    MPI_Status status;
    int got;
    CALL(MPI_File_read_at, f, end - 6, in, 64, MPI_BYTE, &status);
    CALL(MPI_Get_count, &status, MPI_BYTE, &got);
    tally("MPI_File_read_at", 0, 0, got);
    MOVE(0, 20, MPI_File_iread_at, f, mine, in, 5, MPI_INT, &r);
    wait_for_it();
    MOVE(0, 16, MPI_File_read_at_all_begin, f, mine, in, 4, MPI_INT);
    CALL(MPI_File_read_at_all_end, f, in, MPI_STATUS_IGNORE);
    CALL(MPI_File_close, &f);
}

int main(void)
{
    start();
    one_sided();
    files();
    return finish();
}
