// The passes of an in-place radix-2 FFT, one to a step. Each is scaled to keep the signal's norm.
#include "kernel.h"

#include <cmath>
#include <complex>
#include <vector>

KERNEL(fft);

using Complex = std::complex<double>;

namespace
{
std::vector<Complex> samples, twiddles;
size_t span = 1;
} // namespace

HOT void fft(std::vector<Complex> &x, const std::vector<Complex> &w, size_t half)
{
    const size_t n = x.size(), stride = n / (2 * half);
    for (size_t start = 0; start < n; start += 2 * half)
        for (size_t k = 0; k < half; k++) {
            Complex even = x[start + k], odd = w[k * stride] * x[start + k + half];
            x[start + k] = (even + odd) * M_SQRT1_2;
            x[start + k + half] = (even - odd) * M_SQRT1_2;
        }
}

void fft_setup(long bytes)
{
    size_t n = 2;
    while (3 * n * sizeof(Complex) <= static_cast<size_t>(bytes))
        n *= 2;
    samples.resize(n);
    for (Complex &sample : samples)
        sample = {random_real(), random_real()};
    twiddles.resize(n / 2);
    for (size_t k = 0; k < n / 2; k++)
        twiddles[k] = std::polar(1.0, -2 * M_PI * static_cast<double>(k) / static_cast<double>(n));
}

double fft_step()
{
    fft(samples, twiddles, span);
    span = 2 * span == samples.size() ? 1 : 2 * span;
    // A butterfly has two samples: 6 for the product, 4 for the sums and 4 for the scaling.
    return 7.0 * static_cast<double>(samples.size());
}
