"""MPICH through ctypes, which every Python has, and a way to plant CPU time."""
import ctypes
import os
import time

WORLD, SELF, THREAD_MULTIPLE = 0x44000000, 0x44000001, 3
mpi = ctypes.CDLL(os.environ["MPI_LIBRARY"], ctypes.RTLD_GLOBAL)
mpi.MPI_Init_thread(None, None, THREAD_MULTIPLE, ctypes.byref(ctypes.c_int()))
_rank = ctypes.c_int()
mpi.MPI_Comm_rank(WORLD, ctypes.byref(_rank))
rank = _rank.value


def until(seconds):
    """Returns a function that is true until this thread has used so much more CPU time."""
    end = time.thread_time() + seconds
    return lambda: time.thread_time() < end
