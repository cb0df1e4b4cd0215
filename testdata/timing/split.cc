// The same split in C++, with an exception in each round.
#include <mpi.h>
#include <stdexcept>

#include "../include/burn.h"

namespace solver
{

template <typename T> struct Grid {
    APART void sixty(T seconds) const
    {
        BURN(seconds);
    }
};

namespace
{
APART void thirty(double seconds, const char *excuse)
{
    BURN(seconds);
    throw std::runtime_error(excuse);
}
} // namespace

APART void ten(double seconds)
{
    BURN(seconds);
}

} // namespace solver

int main()
{
    MPI_Init(nullptr, nullptr);
    int caught = 0;
    for (int i = 0; i < 3; i++) {
        solver::Grid<double>().sixty(0.3);
        try {
            solver::thirty(0.15, "thrown");
        } catch (const std::runtime_error &) {
            caught++;
        }
        solver::ten(0.05);
        MPI_Barrier(MPI_COMM_WORLD); // marks the barrier
    }
    return MPI_Finalize() + (caught != 3);
}
