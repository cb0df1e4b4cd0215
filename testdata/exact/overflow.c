/* Fills the tables: more kinds of call, on communicators that stay, and more threads than are kept.
 */
#include <pthread.h>

#include "../include/tally.h"

enum { COMMUNICATORS = 1700, SIZES = 10, THREADS = 1100 };

static void *call_once(void *unused)
{
    int data = 0;
    MOVE(4, 4, MPI_Allreduce, MPI_IN_PLACE, &data, 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    return unused;
}

int main(void)
{
    static char out[1 << SIZES], in[1 << SIZES];
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided);
    learn_rank();
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Comm comm;
        CALL(MPI_Comm_dup, MPI_COMM_WORLD, &comm);
        for (int n = 1; n < 1 << SIZES; n *= 2) {
            MPI_Request r;
            MOVE(0, n, MPI_Irecv, in, sizeof in, MPI_CHAR, rank, 0, comm, &r);
            MOVE(n, 0, MPI_Send, out, n, MPI_CHAR, rank, 0, comm);
            CALL(MPI_Wait, &r, MPI_STATUS_IGNORE);
        }
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, call_once, NULL);
        pthread_join(thread, NULL);
    }
    return finish();
}
