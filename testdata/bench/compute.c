/* A compute-bound job: the given number of pieces of fixed work, with 8 KB of
 * stack in use. Rank 0 prints the seconds that they took; the seconds for which
 * the worst-hit rank was interrupted; and its memory and its collector's
 * in kB after a tenth of them and at the end. With a second argument, the ranks
 * also exchange messages of many sizes after each piece. */
#include <glob.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double interrupted;

/* One chain of dependent operations, so that the speed owes nothing to caches or placement. */
__attribute__((noinline)) static double piece(double x)
{
    volatile char stack[8192];
    stack[0] = 1;
    double last = MPI_Wtime();
    for (int step = 0; step < 8000; step++) {
        for (int i = 0; i < 500; i++)
            x = x * 0.999999 + 1;
        /* A step takes about a microsecond. Unlike the total, the gaps do not vary with the clock
         * rate. */
        double now = MPI_Wtime();
        if (now - last > 4e-6)
            interrupted += now - last;
        last = now;
    }
    return x * stack[0];
}

static void talk(int rank, long round)
{
    static char out[1 << 16], in[1 << 16];
    for (int i = 0; i < 64; i++) {
        MPI_Request requests[2];
        int size = 1 << (i % 17), tag = (int)(round % 1000), sum;
        MPI_Irecv(in, size, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, size, MPI_BYTE, 1 - rank, tag, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
}

static long resident_kb(const char *process)
{
    char text[512];
    long kb = 0;
    snprintf(text, sizeof text, "%s/status", process);
    FILE *f = fopen(text, "r");
    while (f && fgets(text, sizeof text, f))
        if (!strncmp(text, "VmRSS:", 6))
            kb = strtol(text + 6, NULL, 10);
    if (f)
        fclose(f);
    return kb;
}

/* The collector is the gprof-mpi that works in our folder. */
static long collector_kb(void)
{
    char here[256] = "", path[64];
    long kb = 0;
    glob_t all;
    if (!getcwd(here, sizeof here) || glob("/proc/[0-9]*", 0, NULL, &all) != 0)
        return 0;
    for (size_t i = 0; i < all.gl_pathc; i++) {
        char cwd[256] = "", exe[256] = "";
        snprintf(path, sizeof path, "%s/cwd", all.gl_pathv[i]);
        if (readlink(path, cwd, sizeof cwd - 1) < 0 || strcmp(cwd, here) != 0)
            continue;
        snprintf(path, sizeof path, "%s/exe", all.gl_pathv[i]);
        if (readlink(path, exe, sizeof exe - 1) > 0 && !strcmp(strrchr(exe, '/'), "/gprof-mpi"))
            kb = resident_kb(all.gl_pathv[i]);
    }
    globfree(&all);
    return kb;
}

int main(int argc, char **argv)
{
    int rank;
    long pieces = argc > 1 ? strtol(argv[1], NULL, 10) : 100, early[2] = {0};
    double x = 1, seconds = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int part = 0; part < 10; part++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = MPI_Wtime();
        for (long i = 0; i < pieces / 10; i++) {
            x = piece(x);
            if (argc > 2)
                talk(rank, i);
        }
        MPI_Barrier(MPI_COMM_WORLD);
        seconds += MPI_Wtime() - start;
        if (part == 0 && rank == 0) {
            early[0] = resident_kb("/proc/self");
            early[1] = collector_kb();
        }
    }
    MPI_Allreduce(MPI_IN_PLACE, &interrupted, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%f %f %ld %ld %ld %ld\n", seconds, interrupted, early[0], resident_kb("/proc/self"),
               early[1], collector_kb());
    return MPI_Finalize() + (x < 0);
}
