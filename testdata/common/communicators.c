/* Makes named communicators in every way, on 4 ranks, and sends a little on some. */
#include "../include/tally.h"

#define WORLD MPI_COMM_WORLD

static void name(MPI_Comm comm, const char *text)
{
    if (comm != MPI_COMM_NULL)
        CALL(MPI_Comm_set_name, comm, text);
}

int main(void)
{
    MPI_Comm half, copy, inter, merged, pair = MPI_COMM_NULL, grid, row;
    MPI_Group all, two;
    MPI_Request r;
    int data[8] = {0};
    start();

    /* Local order is the reverse of world order: even is 2, 0 and odd is 3, 1. */
    CALL(MPI_Comm_split, WORLD, rank % 2, -rank, &half);
    name(half, rank % 2 ? "odd" : "even");
    CALL(MPI_Comm_idup, half, &copy, &r);
    CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
    name(copy, rank % 2 ? "odd copy" : "even copy");
    if (rank >= 2) {
        MOVE(12, 0, MPI_Send, data, 3, MPI_INT, 1, 0, copy);
        CALL(MPI_Comm_free, &copy);
    } else {
        MOVE(0, 12, MPI_Irecv, data, 8, MPI_INT, MPI_ANY_SOURCE, 0, copy, &r);
        CALL(MPI_Comm_free, &copy); /* with the receive pending */
        CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
    }

    CALL(MPI_Intercomm_create, half, 0, WORLD, rank % 2 ? 2 : 3, 7, &inter);
    name(inter, "inter");
    if (rank == 0)
        MOVE(20, 0, MPI_Send, data, 5, MPI_INT, 0, 0, inter); /* to world rank 3 */
    if (rank == 3)
        MOVE(0, 20, MPI_Recv, data, 8, MPI_INT, 1, 0, inter, MPI_STATUS_IGNORE);
    CALL(MPI_Intercomm_merge, inter, rank % 2, &merged);
    name(merged, "merged");

    /* Only the members take part, twice over, so the others' counts fall behind. */
    const int chosen[] = {3, 0};
    CALL(MPI_Comm_group, WORLD, &all);
    CALL(MPI_Group_incl, all, 2, chosen, &two);
    for (int i = 0; i < 2 && rank % 3 == 0; i++) {
        CALL(MPI_Comm_create_group, WORLD, two, 0, &pair);
        name(pair, i ? "second pair" : "first pair");
    }

    const int dims[] = {2, 2}, periods[] = {0, 0}, keep[] = {0, 1};
    CALL(MPI_Cart_create, WORLD, 2, dims, periods, 0, &grid);
    name(grid, "grid");
    CALL(MPI_Cart_sub, grid, keep, &row);
    name(row, rank < 2 ? "top" : "\033[31mbottom");
    MOVE(4, 4, MPI_Allreduce, MPI_IN_PLACE, data, 1, MPI_INT, MPI_SUM, row);
    return finish();
}
