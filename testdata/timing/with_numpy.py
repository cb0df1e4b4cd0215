"""Nearly all time is in NumPy, from two lines. The rank's own clock says how much."""
import time

import numpy
from mpi4py import MPI

u = numpy.ones(1 << 18)


def sweep():
    return numpy.sin(u)  # sweep


def order():
    return numpy.sort(u[::-1].cumsum() % 7)


def residual():
    return MPI.COMM_WORLD.allreduce(numpy.sqrt(u).sum())  # residual


spent = 0
while spent < 1:
    start = time.thread_time()
    for _ in range(10):
        sweep()
    spent += time.thread_time() - start
    residual()
for _ in range(10):
    order()
print(spent, file=open("sweep.seconds", "w"))
