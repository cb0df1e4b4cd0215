// Rank 1 is late in the way that the argument names. Both ranks wait in the library of
// paths_library.c.
#include <mpi.h>

#include "../include/burn.h"
#include "../include/scenes.h"

extern "C" void library_sum();
extern "C" void library_work(double seconds);

static int rank;

template <class Body> APART void for_all(Body body)
{
    body();
    NO_TAIL_CALL();
}

APART void advect(double seconds)
{
    for_all([=] { BURN(seconds){} }); /* advect */
    for_all([] { BURN(0.02){} });     /* diffuse */
}

SCENE(lambdas)
{
    advect(rank == 1 ? 0.12 : 0.02);
}

APART void assemble(double seconds)
{
    library_work(seconds); /* assemble */
    NO_TAIL_CALL();
}

SCENE(library)
{
    assemble(rank == 1 ? 0.12 : 0.02);
}

template <int Part> APART void part(double seconds)
{
    BURN(seconds + Part * 1e-9);
}

SCENE(spread)
{
    part<1>(rank * 0.04);
    part<2>(rank * 0.04);
    part<3>(rank * 0.04);
    NO_TAIL_CALL();
}

// The delay is not on the function's hottest line.
SCENE(update)
{
    BURN(0.1);
    BURN(rank * 0.08); /* update */
}

APART void check_convergence()
{
    library_sum(); /* check_convergence */
    NO_TAIL_CALL();
}

APART void log_energy()
{
    library_sum(); /* log_energy */
    NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 10; step++) {
        play(argv[1]);
        check_convergence();
        log_energy();
    }
    MPI_Finalize();
}
