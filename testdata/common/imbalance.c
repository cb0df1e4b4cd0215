/* Rank 0 sleeps for 0.2 s, and rank 1 comes 0.6 s after it to a barrier. Each measures its whole
 * run and the barrier. */
#include "../include/tally.h"

int main(void)
{
    double launched = wall_seconds();
    start();
    double began = wall_seconds();
    if (rank == 0) {
        usleep(200000);
        announce(rank);
    } else {
        await_spinning(0);
        usleep(600000);
    }
    double arrived = wall_seconds();
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    double left = wall_seconds();
    finish();
    measured(rank, "process", wall_seconds() - launched);
    measured(rank, "run", left - began);
    measured(rank, "barrier", left - arrived);
    return 0;
}
