"""Plants 0.3 s in each of five kinds of frame. Rank 1 then has 0.6 s more, and rank 0 waits for that in residual."""
import ctypes
import threading

from bare_mpi import WORLD, mpi, rank, until

ROUND = range(200000)


def générateur():
    busy = until(0.3)
    while busy():
        for i in ROUND: i * i  # generator
        yield


class Grid:
    def relax(self):
        busy = until(0.3)
        while busy():
            for i in ROUND: i * i  # method


def in_thread():
    busy = until(0.3)
    while busy():
        for i in ROUND: i * i


def compare(a, b):
    busy = until(0.3)
    while busy():
        for i in ROUND: i * i
    return 0


def sort():
    callback = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, callback)


def assemble(seconds):
    busy = until(seconds)
    while busy():
        for i in ROUND: i * i  # assemble


def residual():
    mpi.MPI_Barrier(WORLD)  # residual


def norm():
    mpi.MPI_Barrier(WORLD)  # norm


for _ in générateur():
    pass
Grid().relax()
thread = threading.Thread(target=in_thread)
thread.start()
thread.join()
sort()
norm()
for _ in range(6):
    assemble(0.05 + 0.1 * rank)
    residual()
    norm()
mpi.MPI_Finalize()
