"""Rank 1 sleeps, and the others wait for it."""
import time

from bare_mpi import WORLD, mpi, rank


def doze():
    mpi.MPI_Barrier(WORLD)
    time.sleep(600)  # doze


def gather():
    mpi.MPI_Barrier(WORLD)
    mpi.MPI_Barrier(WORLD)  # gather


doze() if rank == 1 else gather()
