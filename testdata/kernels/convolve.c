// A 5 by 5 filter on a square image, in single precision.
#include "kernel.h"

#include <math.h>

enum { WIDTH = 5 };

static int side;
static float *image, *filtered, *weights;

HOT void convolve(int n, const float *restrict in, const float *restrict weight,
                  float *restrict out)
{
    for (int y = 0; y <= n - WIDTH; y++)
        for (int x = 0; x <= n - WIDTH; x++) {
            float sum = 0;
            for (int i = 0; i < WIDTH; i++)
                for (int j = 0; j < WIDTH; j++)
                    sum += weight[i * WIDTH + j] * in[(y + i) * n + x + j];
            out[y * n + x] = sum;
        }
}

void convolve_setup(long bytes)
{
    // Whole vectors at every size, or remainders would decide which size is faster.
    side = (int)sqrt((double)bytes / 8) / 8 * 8 + WIDTH - 1;
    image = random_floats(side * side);
    filtered = allocate(side * side, sizeof *filtered);
    weights = random_floats(WIDTH * WIDTH);
}

double convolve_step(void)
{
    convolve(side, image, weights, filtered);
    return 2.0 * WIDTH * WIDTH * (side - WIDTH + 1) * (side - WIDTH + 1);
}
