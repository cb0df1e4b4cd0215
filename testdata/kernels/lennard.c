// Lennard-Jones forces from half neighbour lists. Atoms are numbered in no spatial order, as in a
// liquid that has mixed and was never sorted.
#include "kernel.h"

#include <math.h>

enum { MAX_NEIGHBOURS = 13, ATOMS_PER_STEP = 20000 };

struct vector {
    double x, y, z;
};

static int atoms, done;
static int *counts, *neighbours;
static struct vector *positions, *forces;

// Returns how many pairs were within the cutoff.
HOT long lennard(int first, int last, const int *count, const int *list, const struct vector *r,
                 struct vector *f, double cutoff2)
{
    long within = 0;
    for (int i = first; i < last; i++) {
        struct vector own = r[i], sum = f[i];
        for (int k = 0; k < count[i]; k++) {
            int j = list[i * MAX_NEIGHBOURS + k];
            double dx = own.x - r[j].x, dy = own.y - r[j].y, dz = own.z - r[j].z;
            double r2 = dx * dx + dy * dy + dz * dz;
            if (r2 < cutoff2) {
                double inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
                double scale = 48 * inverse6 * (inverse6 - 0.5) * inverse2;
                double fx = scale * dx, fy = scale * dy, fz = scale * dz;
                sum.x += fx;
                sum.y += fy;
                sum.z += fz;
                f[j].x -= fx;
                f[j].y -= fy;
                f[j].z -= fz;
                within++;
            }
        }
        f[i] = sum;
    }
    return within;
}

static double near_site(int site)
{
    return 1.1 * site + 0.2 * random_real();
}

void lennard_setup(long bytes)
{
    int side = (int)cbrt((double)bytes / (48 + 4 * (MAX_NEIGHBOURS + 1)));
    atoms = side * side * side;
    positions = allocate(atoms, sizeof *positions);
    forces = allocate(atoms, sizeof *forces);
    counts = allocate(atoms, sizeof *counts);
    neighbours = allocate(atoms * MAX_NEIGHBOURS, sizeof *neighbours);
    int *atom_at = allocate(atoms, sizeof *atom_at);
    for (int site = 0; site < atoms; site++) {
        uint64_t other = random_below(site + 1);
        atom_at[site] = atom_at[other];
        atom_at[other] = site;
    }
    for (int site = 0; site < atoms; site++) {
        int i = atom_at[site], x = site % side, y = site / side % side, z = site / side / side;
        positions[i] = (struct vector){near_site(x), near_site(y), near_site(z)};
        // The later half of the 27 sites around this one, so that each pair is listed once.
        for (int cell = 27 - MAX_NEIGHBOURS; cell < 27; cell++) {
            int a = x + cell % 3 - 1, b = y + cell / 3 % 3 - 1, c = z + cell / 9 - 1;
            if (a >= 0 && a < side && b >= 0 && b < side && c < side)
                neighbours[i * MAX_NEIGHBOURS + counts[i]++] = atom_at[(c * side + b) * side + a];
        }
    }
}

double lennard_step(void)
{
    int last = done + ATOMS_PER_STEP < atoms ? done + ATOMS_PER_STEP : atoms;
    long within = lennard(done, last, counts, neighbours, positions, forces, 3.6), listed = 0;
    for (int i = done; i < last; i++)
        listed += counts[i];
    done = last % atoms;
    return 8.0 * (double)listed + 16.0 * (double)within;
}
