// A five-point stencil on a square grid.
#include "kernel.h"

#include <math.h>

static int side;
static double *grid, *spare;

HOT void jacobi(int n, double *next, const double *u)
{
    for (int i = 1; i < n - 1; i++)
        for (int j = 1; j < n - 1; j++)
            next[i * n + j] = 0.25 * (u[(i - 1) * n + j] + u[(i + 1) * n + j] + u[i * n + j - 1] +
                                      u[i * n + j + 1]);
}

void jacobi_setup(long bytes)
{
    side = (int)sqrt((double)bytes / 16);
    grid = random_doubles(side * side);
    spare = random_doubles(side * side);
}

double jacobi_step(void)
{
    double *next = spare;
    jacobi(side, next, grid);
    spare = grid;
    grid = next;
    return 4.0 * (side - 2) * (side - 2);
}
