// Moves the particles of a std::vector, using half of each one's fields.
#include "kernel.h"

#include <vector>

KERNEL(drift);

struct Particle {
    double x, y, z, vx, vy, vz, fx, fy, fz, mass, charge, radius;
};

namespace
{
std::vector<Particle> cloud;
}

HOT void drift(std::vector<Particle> &particles, double dt)
{
    for (Particle &p : particles) {
        p.x += p.vx * dt;
        p.y += p.vy * dt;
        p.z += p.vz * dt;
    }
}

void drift_setup(long bytes)
{
    cloud.resize(bytes / sizeof(Particle));
    for (Particle &p : cloud) {
        p.vx = random_real();
        p.vy = random_real();
        p.vz = random_real();
    }
}

double drift_step()
{
    drift(cloud, 0.01);
    return 6.0 * static_cast<double>(cloud.size());
}
