/* MPI_Pcontrol in the dialect that the argument names. Each stretch has its own
 * number of barriers, a power of two, so that any sum tells which were counted. Each rank
 * measures a stretch: that around "outer", or all but the solve that is paused. */
#include <mpi.h>
#include <string.h>
#include <sys/mman.h>

#include "../include/burn.h"
#include "../include/scenes.h"

static double stretch;

static void barriers(int n)
{
    while (n--)
        MPI_Barrier(MPI_COMM_WORLD);
}

static APART void solve(void)
{
    BURN(0.3);
}

SCENE(named)
{
    barriers(1);
    double start = wall_seconds();
    for (int i = 0; i < 2; i++) {
        char name[] = "outer"; /* not a constant */
        MPI_Pcontrol(1, name);
        barriers(1);
        usleep(50000);
        MPI_Pcontrol(1, "inner");
        barriers(2);
        MPI_Pcontrol(-1, "inner");
        MPI_Pcontrol(-1, name);
    }
    stretch = wall_seconds() - start;
    MPI_Pcontrol(0, "enter", "inner");
    barriers(8);
    solve();
    MPI_Pcontrol(0, "exit", "inner");
    MPI_Pcontrol(1, "a");
    MPI_Pcontrol(1, "=b\033[2J"); /* they overlap */
    MPI_Pcontrol(-1, "a");
    barriers(16);
    MPI_Pcontrol(-1, "=b\033[2J");
}

/* What lies where a name would be is readable text, or leads to a page that is not there. */
SCENE(standard)
{
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(pages, 'x', 4096);
    munmap(pages + 4096, 4096);
    stretch = -wall_seconds();
    barriers(1);
    MPI_Pcontrol(0, pages + 4096);
    barriers(2);
    stretch += wall_seconds();
    solve();
    stretch -= wall_seconds();
    MPI_Pcontrol(1, "stale secret");
    barriers(4);
    MPI_Pcontrol(0, 1);
    barriers(8);
    MPI_Pcontrol(1, pages + 4090);
    MPI_Pcontrol(2);
    barriers(16);
    stretch += wall_seconds();
}

SCENE(many)
{
    for (int i = 0; i < 1000; i++) {
        char name[16];
        snprintf(name, sizeof name, "step %d", i);
        MPI_Pcontrol(1, name);
        barriers(1);
        MPI_Pcontrol(-1, name);
    }
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    play(argv[1]);
    MPI_Finalize();
    measured(rank, "stretch", stretch);
    return 0;
}
