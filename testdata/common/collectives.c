/* Every collective in every form, on 3 ranks, with null values wherever MPI ignores an argument. */
#include "../include/tally.h"
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif

#define WORLD MPI_COMM_WORLD
#define NOTHING NULL, 0, MPI_DATATYPE_NULL

static int out[256], in[256];
static MPI_Request request;

#define STARTED_TWICE(sent, received, init, ...)                                                   \
    CALL(init, __VA_ARGS__, MPI_INFO_NULL, &request);                                              \
    for (int round = 0; round < 2; round++) {                                                      \
        MOVE(sent, received, MPI_Start, &request);                                                 \
        CALL(MPI_Wait, &request, MPI_STATUS_IGNORE);                                               \
    }                                                                                              \
    CALL(MPI_Request_free, &request)

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(s, r, Name, ...) STARTED_TWICE(s, r, MPI_##Name##_init, __VA_ARGS__)
#elif defined(OMPI_HAVE_MPI_EXT_PCOLLREQ)
#define PERSISTENT(s, r, Name, ...) STARTED_TWICE(s, r, MPIX_##Name##_init, __VA_ARGS__)
#else
#define PERSISTENT(...)
#endif

#define BOTH(s, r, Name, name, ...)                                                                \
    MOVE(s, r, MPI_##Name, __VA_ARGS__);                                                           \
    MOVE(s, r, MPI_I##name, __VA_ARGS__, &request);                                                \
    CALL(MPI_Wait, &request, MPI_STATUS_IGNORE)

#define EVERY(s, r, Name, name, ...)                                                               \
    do {                                                                                           \
        BOTH(s, r, Name, name, __VA_ARGS__);                                                       \
        PERSISTENT(s, r, Name, __VA_ARGS__);                                                       \
    } while (0)

/* With or without a profiler, this MPI_Scatter_init fails in MPICH 4.0, MVAPICH and Intel MPI. */
#ifdef OPEN_MPI
#define SCATTER(s, r, ...) EVERY(s, r, Scatter, scatter, __VA_ARGS__)
#else
#define SCATTER(s, r, ...) BOTH(s, r, Scatter, scatter, __VA_ARGS__)
#endif

static const int rising[] = {1, 2, 3}, places[] = {0, 16, 32};

static void rooted(void)
{
    int mine = 4 * (rank + 1);
    if (rank == 1) {
        EVERY(20, 0, Bcast, bcast, out, 5, MPI_INT, 1, WORLD);
        EVERY(8, 24, Gather, gather, out, 2, MPI_INT, in, 2, MPI_INT, 1, WORLD);
        EVERY(8, 24, Gather, gather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INT, 1, WORLD);
        EVERY(mine, 24, Gatherv, gatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, rising, places,
              MPI_INT, 1, WORLD);
        SCATTER(36, 12, out, 3, MPI_INT, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, 1, WORLD);
        EVERY(24, mine, Scatterv, scatterv, out, rising, places, MPI_INT, in, 2, MPI_INT, 1, WORLD);
        EVERY(16, 16, Reduce, reduce, MPI_IN_PLACE, in, 4, MPI_INT, MPI_SUM, 1, WORLD);
        return;
    }
    EVERY(0, 20, Bcast, bcast, in, 5, MPI_INT, 1, WORLD);
    EVERY(8, 0, Gather, gather, out, 2, MPI_INT, NOTHING, 1, WORLD);
    EVERY(8, 0, Gather, gather, out, 2, MPI_INT, NULL, 77, MPI_DATATYPE_NULL, 1, WORLD);
    EVERY(mine, 0, Gatherv, gatherv, out, rank + 1, MPI_INT, NULL, NULL, NULL, MPI_DATATYPE_NULL, 1,
          WORLD);
    SCATTER(0, 12, NOTHING, in, 3, MPI_INT, 1, WORLD);
    EVERY(0, mine, Scatterv, scatterv, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, rank + 1, MPI_INT,
          1, WORLD);
    EVERY(16, 0, Reduce, reduce, out, NULL, 4, MPI_INT, MPI_SUM, 1, WORLD);
}

static void unrooted(void)
{
    int mine = 4 * (rank + 1), own[] = {rank + 1, rank + 1, rank + 1}, ones[] = {1, 1, 1};
    MPI_Datatype by_peer[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE};
    MPI_Datatype by_me[] = {by_peer[rank], by_peer[rank], by_peer[rank]};
    const int widths[] = {1, 4, 8};
    EVERY(0, 0, Barrier, barrier, WORLD);
    EVERY(8, 24, Allgather, allgather, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EVERY(8, 24, Allgather, allgather, MPI_IN_PLACE, 9, MPI_DATATYPE_NULL, in, 2, MPI_INT, WORLD);
    EVERY(mine, 24, Allgatherv, allgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, rising, places,
          MPI_INT, WORLD);
    EVERY(24, 24, Alltoall, alltoall, out, 2, MPI_INT, in, 2, MPI_INT, WORLD);
    EVERY(24, 3 * mine, Alltoallv, alltoallv, out, rising, places, MPI_INT, in, own, places,
          MPI_INT, WORLD);
    MOVE(12, 12, MPI_Alltoallv, MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, in, ones, places,
         MPI_INT, WORLD);
    EVERY(13, 3 * widths[rank], Alltoallw, alltoallw, out, ones, places, by_peer, in, ones, places,
          by_me, WORLD);
    EVERY(28, 28, Allreduce, allreduce, MPI_IN_PLACE, in, 7, MPI_INT, MPI_SUM, WORLD);
    EVERY(12, 12, Scan, scan, out, in, 3, MPI_INT, MPI_SUM, WORLD);
    EVERY(12, rank ? 12 : 0, Exscan, exscan, out, in, 3, MPI_INT, MPI_SUM, WORLD);
    EVERY(24, mine, Reduce_scatter, reduce_scatter, out, in, rising, MPI_INT, MPI_SUM, WORLD);
    EVERY(24, 8, Reduce_scatter_block, reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, WORLD);
#if MPI_VERSION >= 4
    const MPI_Count wide[] = {1, 2, 3}, wide_own[] = {rank + 1, rank + 1, rank + 1};
    const MPI_Aint far[] = {0, 16, 32};
    MOVE(mine, 24, MPI_Allgatherv_c, out, rank + 1, MPI_INT, in, wide, far, MPI_INT, WORLD);
    MOVE(24, 3 * mine, MPI_Alltoallv_c, out, wide, far, MPI_INT, in, wide_own, far, MPI_INT, WORLD);
    MOVE(24, mine, MPI_Reduce_scatter_c, out, in, wide, MPI_INT, MPI_SUM, WORLD);
#endif
}

static void neighbourhoods(void)
{
    MPI_Comm line, star, ring;
    int three = 3, open = 0, real = rank == 1 ? 2 : 1;
    CALL(MPI_Cart_create, WORLD, 1, &three, &open, 0, &line);
    EVERY(8, 8 * real, Neighbor_allgather, neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT,
          line);
    EVERY(8 * real, 8 * real, Neighbor_alltoall, neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT,
          line);
    /* One int goes left and two go right. */
    const int to[] = {1, 2}, from[] = {2, 1}, sent[] = {8, 12, 4}, received[] = {4, 12, 8};
    EVERY(sent[rank], received[rank], Neighbor_alltoallv, neighbor_alltoallv, out, to, places,
          MPI_INT, in, from, places, MPI_INT, line);

    /* Rank 0 sends to both others, and hears from nobody. */
    const int leaves[] = {1, 2}, hub[] = {0}, ones[] = {1, 1}, threes[] = {3, 3};
    const MPI_Aint far[] = {0, 16};
    const MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    CALL(MPI_Dist_graph_create_adjacent, WORLD, rank ? 1 : 0, hub, ones, rank ? 0 : 2, leaves, ones,
         MPI_INFO_NULL, 0, &star);
    EVERY(rank ? 0 : 12, rank ? 12 : 0, Neighbor_allgatherv, neighbor_allgatherv, out, 3, MPI_INT,
          in, threes, places, MPI_INT, star);
    EVERY(rank ? 0 : 16, rank ? 8 : 0, Neighbor_alltoallw, neighbor_alltoallw, out, ones, far,
          types, in, ones, far, types, star);

    const int index[] = {2, 4, 6}, edges[] = {1, 2, 0, 2, 0, 1};
    CALL(MPI_Graph_create, WORLD, 3, index, edges, 0, &ring);
    MOVE(8, 8, MPI_Neighbor_alltoall, out, 1, MPI_INT, in, 1, MPI_INT, ring);
}

/* Ranks 0 and 1 face rank 2. */
static void between_groups(void)
{
    MPI_Comm half, inter;
    CALL(MPI_Comm_split, WORLD, rank / 2, rank, &half);
    CALL(MPI_Intercomm_create, half, 0, WORLD, rank < 2 ? 2 : 0, 0, &inter);
    if (rank == 0) {
        BOTH(20, 0, Bcast, bcast, out, 5, MPI_INT, MPI_ROOT, inter);
        BOTH(0, 12, Reduce, reduce, out, in, 3, MPI_INT, MPI_SUM, MPI_ROOT, inter);
    } else if (rank == 1) {
        BOTH(0, 0, Bcast, bcast, out, 5, MPI_INT, MPI_PROC_NULL, inter);
        BOTH(0, 0, Reduce, reduce, out, in, 3, MPI_INT, MPI_SUM, MPI_PROC_NULL, inter);
    } else {
        BOTH(0, 20, Bcast, bcast, in, 5, MPI_INT, 0, inter);
        BOTH(12, 0, Reduce, reduce, out, in, 3, MPI_INT, MPI_SUM, 0, inter);
    }
    if (rank < 2) {
        MOVE(8, 0, MPI_Gather, out, 2, MPI_INT, NOTHING, 0, inter);
        MOVE(0, 4 * (rank + 1), MPI_Scatterv, NULL, NULL, NULL, MPI_DATATYPE_NULL, in, rank + 1,
             MPI_INT, 0, inter);
        MOVE(4, 12, MPI_Allgather, out, 1, MPI_INT, in, 3, MPI_INT, inter);
    } else {
        MOVE(0, 16, MPI_Gather, NOTHING, in, 2, MPI_INT, MPI_ROOT, inter);
        MOVE(12, 0, MPI_Scatterv, out, rising, places, MPI_INT, NOTHING, MPI_ROOT, inter);
        MOVE(12, 8, MPI_Allgather, out, 3, MPI_INT, in, 1, MPI_INT, inter);
    }
}

int main(void)
{
    start();
    REQUIRE(size == 3);
    rooted();
    unrooted();
    neighbourhoods();
    between_groups();
    return finish();
}
