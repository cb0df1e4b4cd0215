// All shortest paths by Floyd-Warshall, one intermediate vertex to a step.
#include "kernel.h"

#include <math.h>

static int vertices, via;
static int *distances;

HOT void floyd(int n, int k, int *d)
{
    for (int i = 0; i < n; i++) {
        int to_k = d[i * n + k];
        for (int j = 0; j < n; j++) {
            int detour = to_k + d[k * n + j];
            d[i * n + j] = detour < d[i * n + j] ? detour : d[i * n + j];
        }
    }
}

void floyd_setup(long bytes)
{
    // Whole vectors at every size, or remainders would decide which size is faster.
    vertices = (int)sqrt((double)bytes / 4) / 16 * 16;
    distances = allocate(vertices * vertices, sizeof *distances);
    for (int i = 0; i < vertices; i++)
        for (int j = 0; j < vertices; j++)
            distances[i * vertices + j] = i == j ? 0 : 1 + (int)random_below(1000);
}

double floyd_step(void)
{
    floyd(vertices, via, distances);
    via = (via + 1) % vertices;
    return (double)vertices * vertices;
}
