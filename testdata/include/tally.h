/* Lets a test program state, by arithmetic of its own, what its profile must
 * say. Each rank writes "expected.RANK": a line for each MPI function with its
 * calls, bytes sent and bytes received. Every call between start() and finish()
 * goes through MOVE or CALL. */
#pragma once
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clocks.h"

static int rank, size;

static struct {
    char name[64];
    long long calls, sent, received;
} tallies[256];

static inline void require(int ok, const char *what, int line)
{
    if (!ok) {
        fprintf(stderr, "rank %d, line %d: %s\n", rank, line, what);
        exit(99);
    }
}
#define REQUIRE(condition) require((condition) != 0, #condition, __LINE__)

static inline void tally(const char *name, long long calls, long long sent, long long received)
{
    char plain[64];
    size_t length = (size_t)snprintf(plain, sizeof plain, "%s", name);
    if (!strcmp(plain + length - 2, "_c"))
        plain[length - 2] = 0;
    if (!strncmp(plain, "MPIX_", 5))
        memmove(plain + 3, plain + 4, length - 3);
    int i = 0;
    while (tallies[i].name[0] && strcmp(tallies[i].name, plain) != 0)
        i++;
    memcpy(tallies[i].name, plain, sizeof plain);
    tallies[i].calls += calls;
    tallies[i].sent += sent;
    tallies[i].received += received;
}

#define MOVE(sent, received, function, ...)                                                        \
    (tally(#function, 1, sent, received), REQUIRE(function(__VA_ARGS__) == MPI_SUCCESS))
#define CALL(function, ...) MOVE(0, 0, function, __VA_ARGS__)

static inline void learn_rank(void)
{
    CALL(MPI_Comm_rank, MPI_COMM_WORLD, &rank);
    CALL(MPI_Comm_size, MPI_COMM_WORLD, &size);
}

static inline void start(void)
{
    MPI_Init(NULL, NULL);
    learn_rank();
}

static inline void write_tallies(void)
{
    FILE *f = open_for_rank("expected", rank, "w");
    REQUIRE(f);
    for (int i = 0; tallies[i].name[0]; i++)
        fprintf(f, "%s %lld %lld %lld\n", tallies[i].name, tallies[i].calls, tallies[i].sent,
                tallies[i].received);
    fclose(f);
}

static inline int finish(void)
{
    MPI_Finalize();
    write_tallies();
    return 0;
}
