// D2Q9 lattice Boltzmann with BGK collisions, streaming and colliding in one sweep. The edge cells
// keep their first values, and so drive the flow.
#include "kernel.h"

#include <math.h>

// The moments take 21, the terms that directions share 10, the rest population 4, and each pair of
// opposite directions 14.
enum { DIRECTIONS = 9, FLOPS_PER_CELL = 21 + 10 + 4 + 4 * 14 };

static int side;
static double *lattice, *spare;

HOT void lbm(int n, double omega, const double *restrict from, double *restrict to)
{
    const int cells = n * n;
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++) {
            int at = y * n + x;
            double f0 = from[at];
            double f1 = from[cells + at - 1], f2 = from[2 * cells + at - n];
            double f3 = from[3 * cells + at + 1], f4 = from[4 * cells + at + n];
            double f5 = from[5 * cells + at - n - 1], f6 = from[6 * cells + at - n + 1];
            double f7 = from[7 * cells + at + n + 1], f8 = from[8 * cells + at + n - 1];

            double rho = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8, inverse = 1 / rho;
            double ux = (f1 - f3 + f5 - f6 - f7 + f8) * inverse;
            double uy = (f2 - f4 + f5 + f6 - f7 - f8) * inverse;

            double base = 1 - 1.5 * (ux * ux + uy * uy), up = ux + uy, down = ux - uy;
            double rest = 4.0 / 9 * rho, axis = 1.0 / 9 * rho, diagonal = 1.0 / 36 * rho;
            to[at] = f0 + omega * (rest * base - f0);

            double even = base + 4.5 * ux * ux, odd = 3 * ux;
            to[cells + at] = f1 + omega * (axis * (even + odd) - f1);
            to[3 * cells + at] = f3 + omega * (axis * (even - odd) - f3);
            even = base + 4.5 * uy * uy;
            odd = 3 * uy;
            to[2 * cells + at] = f2 + omega * (axis * (even + odd) - f2);
            to[4 * cells + at] = f4 + omega * (axis * (even - odd) - f4);
            even = base + 4.5 * up * up;
            odd = 3 * up;
            to[5 * cells + at] = f5 + omega * (diagonal * (even + odd) - f5);
            to[7 * cells + at] = f7 + omega * (diagonal * (even - odd) - f7);
            even = base + 4.5 * down * down;
            odd = 3 * down;
            to[8 * cells + at] = f8 + omega * (diagonal * (even + odd) - f8);
            to[6 * cells + at] = f6 + omega * (diagonal * (even - odd) - f6);
        }
}

void lbm_setup(long bytes)
{
    side = (int)sqrt((double)bytes / (16 * DIRECTIONS));
    int cells = side * side;
    lattice = allocate(DIRECTIONS * cells, sizeof *lattice);
    spare = allocate(DIRECTIONS * cells, sizeof *spare);
    for (int q = 0; q < DIRECTIONS; q++) {
        double weight = q == 0 ? 4.0 / 9 : q < 5 ? 1.0 / 9 : 1.0 / 36;
        for (int at = q * cells; at < (q + 1) * cells; at++)
            lattice[at] = spare[at] = weight * (1 + 0.01 * random_real());
    }
}

double lbm_step(void)
{
    double *next = spare;
    lbm(side, 1.2, lattice, next);
    spare = lattice;
    lattice = next;
    return (double)FLOPS_PER_CELL * (side - 2) * (side - 2);
}
