// MPI calls made from the program's callbacks count, even as their last act,
// and an exception may pass from an error handler through the profiler.
#include <stdexcept>
#include <unistd.h>
#include <vector>

#include "../include/tally.h"

namespace
{

MPI_Comm inner;

void add(void *in, void *inout, int *length, MPI_Datatype *type)
{
    int width;
    CALL(MPI_Type_size, *type, &width);
    tally("MPI_Type_size", 1, 0, 0);
    PMPI_Type_size(*type, &width);
    for (int i = 0; i < *length; i++)
        static_cast<int *>(inout)[i] += static_cast<int *>(in)[i];
}

int free_inner(MPI_Comm, int, void *, void *)
{
    tally("MPI_Comm_free", 1, 0, 0);
    return MPI_Comm_free(&inner); // a tail call
}

int at_finalize(MPI_Comm, int, void *, void *)
{
    int value = 1;
    MOVE(4, 4, MPI_Allreduce, MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_SUCCESS;
}

void raise_error(MPI_Comm *, int *, ...)
{
    throw std::runtime_error("from the error handler");
}

void attach(MPI_Comm comm, MPI_Comm_delete_attr_function *on_delete)
{
    int key;
    CALL(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
    CALL(MPI_Comm_set_attr, comm, key, nullptr);
}

// Deeper on the stack than the call that the exception left.
__attribute__((noinline)) int carry_on()
{
    volatile char room[4096] = {};
    usleep(300000);
    CALL(MPI_Barrier, MPI_COMM_WORLD);
    return finish() + room[0];
}

} // namespace

int main()
{
    start();
    std::vector<int> in(3, 1), out(3);
    MPI_Op op;
    CALL(MPI_Op_create, add, 1, &op);
    MOVE(12, 12, MPI_Allreduce, in.data(), out.data(), 3, MPI_INT, op, MPI_COMM_WORLD);
    REQUIRE(out[2] == size);

    MPI_Comm outer;
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &outer);
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &inner);
    attach(outer, free_inner);
    CALL(MPI_Comm_free, &outer);
    attach(MPI_COMM_SELF, at_finalize);

    MPI_Errhandler handler;
    CALL(MPI_Comm_dup, MPI_COMM_WORLD, &outer);
    CALL(MPI_Comm_create_errhandler, raise_error, &handler);
    CALL(MPI_Comm_set_errhandler, outer, handler);
    bool caught = false;
    try {
        CALL(MPI_Send, in.data(), 1, MPI_INT, size, 0, outer);
    } catch (const std::runtime_error &) {
        caught = true;
    }
    REQUIRE(caught);
    return carry_on();
}
