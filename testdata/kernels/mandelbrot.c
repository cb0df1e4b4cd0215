// The Mandelbrot set, whose inner loop ends on a floating-point comparison.
#include "kernel.h"

#include <math.h>

enum { LIMIT = 200 };

static int side, row;
static int *image;

// Returns the iterations made, each of 8 FLOPs.
HOT long mandelbrot(int n, int *pixels, double cy, double pitch)
{
    long total = 0;
    double cx = -2;
    for (int i = 0; i < n; i++) {
        double x = cx, y = cy, x2, y2;
        int iterations = 0;
        do {
            x2 = x * x;
            y2 = y * y;
            y = 2 * x * y + cy;
            x = x2 - y2 + cx;
            iterations++;
        } while (x2 + y2 < 4 && iterations < LIMIT);
        pixels[i] = iterations;
        total += iterations;
        cx += pitch;
    }
    return total;
}

void mandelbrot_setup(long bytes)
{
    side = (int)sqrt((double)bytes / sizeof *image);
    image = allocate(side * side, sizeof *image);
}

double mandelbrot_step(void)
{
    double pitch = 2.5 / side;
    long iterations = mandelbrot(side, image + row * side, row * pitch - 1.25, pitch);
    row = (row + 1) % side;
    return 8.0 * (double)iterations + side;
}
