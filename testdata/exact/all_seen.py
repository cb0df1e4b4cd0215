"""Spends its time in mpi4py: in a function that is not wrapped, and in one that is."""

from mpi4py import MPI

start = MPI.Wtime()
while MPI.Wtime() < start + 0.3:
    pass
for _ in range(300000):
    MPI.COMM_SELF.Barrier()
