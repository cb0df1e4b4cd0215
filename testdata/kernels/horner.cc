// A polynomial's value at every element of a std::vector.
#include "kernel.h"

#include <vector>

KERNEL(horner);

namespace
{
std::vector<double> coefficients, points, results;
}

namespace series
{
HOT void horner(const std::vector<double> &c, const std::vector<double> &x, std::vector<double> &y)
{
    for (size_t i = 0; i < x.size(); i++) {
        double value = c[0];
        for (size_t k = 1; k < c.size(); k++)
            value = value * x[i] + c[k];
        y[i] = value;
    }
}
} // namespace series

void horner_setup(long bytes)
{
    coefficients.resize(13);
    points.resize(bytes / 16);
    results.resize(points.size());
    for (double &c : coefficients)
        c = random_real();
    for (double &x : points)
        x = random_real();
}

double horner_step()
{
    series::horner(coefficients, points, results);
    return 2.0 * static_cast<double>((coefficients.size() - 1) * points.size());
}
