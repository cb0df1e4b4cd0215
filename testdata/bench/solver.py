"""Conjugate gradients on a strip of a grid, with a boundary in pure Python. The arguments are the number of steps and the grid's side."""
import math
import sys

import numpy
from mpi4py import MPI

world, N = MPI.COMM_WORLD, int(sys.argv[2])
up = world.rank - 1 if world.rank else MPI.PROC_NULL
down = world.rank + 1 if world.rank < world.size - 1 else MPI.PROC_NULL


def halo(u):
    world.Sendrecv(u[1], up, 0, u[-1], down, 0)
    world.Sendrecv(u[-2], down, 1, u[0], up, 1)


def laplace(u):
    halo(u)
    v = numpy.zeros_like(u)
    v[1:-1, 1:-1] = 4.1 * u[1:-1, 1:-1] - u[2:, 1:-1] - u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
    return v


def dot(a, b):
    return world.allreduce(float((a[1:-1] * b[1:-1]).sum()))


def source(step):
    b = numpy.zeros((N, N))
    for i in range(1, N - 1):
        for j in range(1, N // 2):
            b[i, j] = math.sin(0.01 * (i + step)) * j
    return b


def solve(b):
    x, r, p, rr = numpy.zeros_like(b), b.copy(), b.copy(), dot(b, b)
    for _ in range(20):
        q = laplace(p)
        alpha = rr / dot(p, q)
        x += alpha * p
        r -= alpha * q
        rr, before = dot(r, r), rr
        p = r + rr / before * p
    return x


for step in range(int(sys.argv[1])):
    solve(source(step))
