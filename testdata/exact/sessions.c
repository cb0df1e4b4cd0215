/* An MPI-4 program that never calls MPI_Init. */
#include "../include/tally.h"

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
int main(void)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int out[2] = {0}, in[8];
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    CALL(MPI_Group_from_session_pset, session, "mpi://WORLD", &group);
    CALL(MPI_Comm_create_from_group, group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    CALL(MPI_Comm_rank, comm, &rank);
    MOVE(8, 8, MPI_Sendrecv, out, 2, MPI_INT, 1 - rank, 0, in, 8, MPI_INT, MPI_ANY_SOURCE, 0, comm,
         MPI_STATUS_IGNORE);
    CALL(MPI_Group_free, &group);
    CALL(MPI_Comm_free, &comm);
    MPI_Session_finalize(&session);
    write_tallies();
    return 0;
}
#endif
