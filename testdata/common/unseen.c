/* Rank 1 computes for 0.6 s in `work`, while the others wait in barriers.
 *
 * With an argument, the barriers are called at that offset in the MPI library's
 * file, where no profiler can step in. The other calls are made as usual. */
#include <link.h>
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

#include "../include/burn.h"

enum { STEPS = 3 };

APART static void work(void)
{
    BURN(0.6 / STEPS);
}

static int find_mpi(struct dl_phdr_info *file, size_t size, void *base)
{
    (void)size;
    if (!strstr(file->dlpi_name, "/libmpi.so") && !strstr(file->dlpi_name, "/libmpich.so") &&
        !strstr(file->dlpi_name, "/libmpi_abi.so"))
        return 0;
    *(ElfW(Addr) *)base = file->dlpi_addr;
    return 1;
}

int main(int argc, char **argv)
{
    int (*barrier)(MPI_Comm) = MPI_Barrier;
    if (argc > 1) {
        ElfW(Addr) base = 0;
        dl_iterate_phdr(find_mpi, &base);
        barrier = (int (*)(MPI_Comm))(base + strtoul(argv[1], NULL, 0));
    }
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Pcontrol(1, "steps");
    for (int step = 0; step < STEPS; step++) {
        if (rank == 1)
            work();
        barrier(MPI_COMM_WORLD);
    }
    MPI_Pcontrol(-1, "steps");
    return MPI_Finalize();
}
