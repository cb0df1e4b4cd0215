// Binary searches of a sorted std::vector, as when global indices are mapped to local ones.
#include "kernel.h"

#include <algorithm>
#include <cmath>
#include <vector>

KERNEL(bisect);

namespace
{
constexpr size_t queries_per_step = 512;
std::vector<long> owned;
std::vector<long> wanted(queries_per_step), found(queries_per_step);
} // namespace

HOT void bisect(const std::vector<long> &sorted, const std::vector<long> &keys,
                std::vector<long> &places)
{
    for (size_t i = 0; i < keys.size(); i++)
        places[i] = std::lower_bound(sorted.begin(), sorted.end(), keys[i]) - sorted.begin();
}

void bisect_setup(long bytes)
{
    owned.resize(bytes / sizeof(long));
    long index = 0;
    for (long &entry : owned) {
        index += 1 + static_cast<long>(random_below(4));
        entry = index;
    }
}

double bisect_step()
{
    for (long &key : wanted)
        key = static_cast<long>(random_below(owned.back()));
    bisect(owned, wanted, found);
    // Counting comparisons keeps a deeper search from passing for a slower memory.
    return queries_per_step * std::log2(static_cast<double>(owned.size()));
}
