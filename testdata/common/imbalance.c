/* The last rank is 0.6 s late for a barrier. Each rank writes the times that
 * it measured itself to "times.RANK": its whole run, and the barrier. */
#include <unistd.h>

#include "../include/tally.h"

int main(void)
{
    start();
    double began = MPI_Wtime();
    usleep(rank == size - 1 ? 800000 : 200000);
    double arrived = MPI_Wtime();
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    double left = MPI_Wtime();

    char path[32];
    snprintf(path, sizeof path, "times.%d", rank);
    FILE *f = fopen(path, "w");
    fprintf(f, "%f %f\n", left - began, left - arrived);
    fclose(f);
    return finish();
}
