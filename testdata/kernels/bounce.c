// Particles between two walls: a branch on floating-point values that change at every step.
#include "kernel.h"

static long count;
static double *position, *velocity;

// Returns how many hit the far wall.
HOT long bounce(long n, double *x, double *v, double dt)
{
    long hits = 0;
    for (long i = 0; i < n; i++) {
        x[i] += v[i] * dt;
        if (x[i] < 0) {
            x[i] = -x[i];
            v[i] = -v[i];
        } else if (x[i] > 1) {
            x[i] = 2 - x[i];
            v[i] = -v[i];
            hits++;
        }
    }
    return hits;
}

void bounce_setup(long bytes)
{
    count = bytes / 16;
    position = random_doubles(count);
    velocity = random_doubles(count);
}

double bounce_step(void)
{
    return (double)(2 * count + bounce(count, position, velocity, 0.2));
}
