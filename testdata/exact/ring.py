"""A few calls through mpi4py, which loads MPI after the process has started."""

from array import array

from mpi4py import MPI

world = MPI.COMM_WORLD
data = array("d", [1.0] * 6)
if world.rank == 0:
    world.Send(data, dest=1)
else:
    world.Recv(data, source=0)
for _ in range(5):
    world.Allreduce(MPI.IN_PLACE, data)
