// Gravity between all pairs of bodies. A step is the pull on a few of them.
#include "kernel.h"

#include <math.h>

enum { BATCH = 32 };

struct body {
    double x, y, z, mass, ax, ay, az;
};

static int count, cursor;
static struct body *bodies;

HOT void nbody(int n, struct body *b, int first, int last)
{
    for (int i = first; i < last; i++) {
        double ax = 0, ay = 0, az = 0;
        for (int j = 0; j < n; j++) {
            double dx = b[j].x - b[i].x, dy = b[j].y - b[i].y, dz = b[j].z - b[i].z; // 3 FLOPs
            double r2 = dx * dx + dy * dy + dz * dz + 1e-6;                          // 6
            double pull = b[j].mass / (r2 * sqrt(r2));                               // 3
            ax += pull * dx;                                                         // 2 each
            ay += pull * dy;
            az += pull * dz;
        }
        b[i].ax = ax;
        b[i].ay = ay;
        b[i].az = az;
    }
}

void nbody_setup(long bytes)
{
    count = (int)(bytes / sizeof *bodies) / BATCH * BATCH;
    bodies = allocate(count, sizeof *bodies);
    for (int i = 0; i < count; i++) {
        bodies[i].x = random_real();
        bodies[i].y = random_real();
        bodies[i].z = random_real();
        bodies[i].mass = 1 + random_real();
    }
}

double nbody_step(void)
{
    nbody(count, bodies, cursor, cursor + BATCH);
    cursor = (cursor + BATCH) % count;
    return 18.0 * BATCH * count;
}
