// Prices a call option by Monte Carlo: Euler steps of geometric Brownian motion, with uniform
// shocks of unit variance. The data is the paths' payoffs.
#include "kernel.h"

enum { DAYS = 64, PATHS_PER_STEP = 1024 };

static long paths, done;
static double *payoffs;
static uint64_t seed = 1;

HOT void montecarlo(int n, double *payoff, double strike, double growth, double volatility,
                    uint64_t *state)
{
    uint64_t x = *state;
    for (int path = 0; path < n; path++) {
        double price = 100;
        for (int day = 0; day < DAYS; day++) {
            x = x * 2862933555777941757 + 3037000493;
            double uniform = (double)(x >> 11) * 0x1p-53;
            double shock = 3.4641016151377544 * (uniform - 0.5);
            price *= growth + volatility * shock;
        }
        double gain = price - strike;
        payoff[path] = gain > 0 ? gain : 0;
    }
    *state = x;
}

void montecarlo_setup(long bytes)
{
    paths = bytes / 8 / PATHS_PER_STEP * PATHS_PER_STEP;
    payoffs = allocate(paths, sizeof *payoffs);
}

double montecarlo_step(void)
{
    montecarlo(PATHS_PER_STEP, payoffs + done, 105, 1.0002, 0.0125, &seed);
    done = (done + PATHS_PER_STEP) % paths;
    return PATHS_PER_STEP * (6.0 * DAYS + 1);
}
