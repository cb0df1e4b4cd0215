/* Gives markup, script and control characters for names to everything that a program can name.
 * The test renames marked_up. */
#include <mpi.h>

#include "../include/burn.h"

#line 1 "<svg onload=alert(2)>/'\"><b>.c"
APART void marked_up(void)
{
    BURN(0.2);
    MPI_Barrier(MPI_COMM_WORLD);
    NO_TAIL_CALL();
}

APART void __proto__(void)
{
    BURN(0.1);
}

int main(int argc, char **argv)
{
    MPI_Comm copy;
    MPI_Init(&argc, &argv);
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    MPI_Comm_set_name(copy, "<!--<iframe src=javascript:alert(3)>\xe2\x80\xae\xff");
    MPI_Barrier(copy);
    MPI_Pcontrol(1, "<b>&view=run#%\033[2J");
    marked_up();
    MPI_Pcontrol(-1, "<b>&view=run#%\033[2J");
    MPI_Pcontrol(1, "constructor");
    __proto__();
    MPI_Pcontrol(-1, "constructor");
    return MPI_Finalize();
}
