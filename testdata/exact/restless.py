"""Keeps the interpreter's frames changing while they are read: threads, generators, exceptions and code that is freed.

Function number n of each thread calls MPI once, from line n % 7 + 2. The argument is how many functions each thread makes.
"""
import asyncio
import gc
import os
import sys
import threading

from bare_mpi import SELF, mpi


def fresh_function(name, n):
    names = {"mpi": mpi, "SELF": SELF}
    exec(compile(f"def {name}_{n}():\n" + "  pass\n" * (n % 7) + "  mpi.MPI_Barrier(SELF)\n", f"{name}.py", "exec"), names)
    return names.pop(f"{name}_{n}")


def chain(depth):
    if depth:
        yield from chain(depth - 1)
    else:
        yield from range(20)


def fail(depth):
    try:
        return list(map(fail, [depth - 1])) if depth else 1 // depth
    finally:
        sorted(range(3), key=lambda i: -i)


class Node:
    def __init__(self, depth):
        self.cycle = self
        self.next = Node(depth - 1) if depth else None

    def __del__(self):
        self.cycle = None


async def nap(depth):
    await (nap(depth - 1) if depth else asyncio.sleep(0))


def churn(name, count):
    for n in range(count):
        fresh_function(name, n)()
        sum(chain(30))
        try:
            fail(40)
        except ZeroDivisionError:
            Node(20)
        if n % 50 == 0:
            asyncio.run(nap(300))
            gc.collect()


def forever():
    while True:
        sum(chain(10))


def twins():
    """Functions that differ in one letter and their first line."""
    for line in range(64):
        for letter in "abcdefghijklmnop":
            names = {"mpi": mpi, "SELF": SELF}
            exec(compile("\n" * line + f"def {letter}flux(): mpi.MPI_Barrier(SELF)", "twins.py", "exec"), names)
            names[f"{letter}flux"]()


twins()
count = int(sys.argv[1])
threads = [threading.Thread(target=churn, args=(f"thread{i}", count)) for i in range(3)]
for thread in threads:
    thread.start()
churn("main", count)
for thread in threads:
    thread.join()
child = os.fork()
if child == 0:
    os._exit(sum(chain(100)) != 190)
assert os.waitpid(child, 0)[1] == 0
mpi.MPI_Finalize()
threading.Thread(target=forever, daemon=True).start()  # it still runs while the interpreter ends
sum(chain(100))
