/* The six loops of the benchmark, on 2 ranks. Each batch is run twice in a row:
 * through whatever is preloaded, and straight into the MPI library. So both meet
 * the same load on the host, with the cores in the same places. Rank 0 prints
 * the nanoseconds that a call took in each. */
#include <dlfcn.h>
#include <elf.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD
enum { BATCHES = 30, ROUNDS = 10000 };

static int rank, flag;
static double out, in;
static MPI_Request never;

#define CALLS(X) X(Send) X(Recv) X(Irecv) X(Wait) X(Iprobe) X(Test) X(Allreduce)
#define FIELD(name) __typeof__(MPI_##name) *(name);
static struct calls {
    CALLS(FIELD)
} mpi;

static void *through_tool(const char *name)
{
    return dlsym(RTLD_DEFAULT, name);
}

/* From the symbol table in the library's file, since gprof-mpi changes the one in memory. */
static void *straight(const char *name)
{
    Dl_info library;
    if (!dladdr(dlsym(RTLD_DEFAULT, "PMPI_Get_version"), &library)) /* no tool has this one */
        MPI_Abort(WORLD, 1);
    int fd = open(library.dli_fname, O_RDONLY);
    const char *file = mmap(NULL, (size_t)lseek(fd, 0, SEEK_END), PROT_READ, MAP_PRIVATE, fd, 0);
    close(fd);
    const Elf64_Shdr *sections = (const Elf64_Shdr *)(file + ((const Elf64_Ehdr *)file)->e_shoff);
    const Elf64_Shdr *table = sections;
    while (table->sh_type != SHT_DYNSYM)
        table++;
    const Elf64_Sym *symbol = (const Elf64_Sym *)(file + table->sh_offset);
    while (strcmp(file + sections[table->sh_link].sh_offset + symbol->st_name, name) != 0)
        symbol++;
    return (char *)library.dli_fbase + symbol->st_value;
}

static struct calls calls_by(void *(*find)(const char *))
{
#define FIND(name) (__typeof__(MPI_##name) *)find("MPI_" #name),
    return (struct calls){CALLS(FIND)};
}

static void null_send(void)
{
    mpi.Send(&out, 1, MPI_DOUBLE, MPI_PROC_NULL, 0, WORLD);
}

static void to_self(void)
{
    MPI_Request r;
    mpi.Irecv(&in, 1, MPI_DOUBLE, rank, 1, WORLD, &r);
    mpi.Send(&out, 1, MPI_DOUBLE, rank, 1, WORLD);
    mpi.Wait(&r, MPI_STATUS_IGNORE);
}

static void probe(void)
{
    mpi.Iprobe(MPI_ANY_SOURCE, 2, WORLD, &flag, MPI_STATUS_IGNORE);
}

static void test(void)
{
    mpi.Test(&never, &flag, MPI_STATUS_IGNORE);
}

static void ping_pong(void)
{
    if (rank == 0)
        mpi.Send(&out, 1, MPI_DOUBLE, 1, 3, WORLD);
    mpi.Recv(&in, 1, MPI_DOUBLE, 1 - rank, 3, WORLD, MPI_STATUS_IGNORE);
    if (rank == 1)
        mpi.Send(&out, 1, MPI_DOUBLE, 0, 3, WORLD);
}

static void allreduce(void)
{
    mpi.Allreduce(&out, &in, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

static const struct loop {
    const char *name;
    void (*round)(void);
    int calls;
} loops[] = {
    {"send", null_send, 1}, {"irecv+send+wait", to_self, 3}, {"iprobe", probe, 1},
    {"test", test, 1},      {"ping-pong", ping_pong, 2},     {"allreduce", allreduce, 1},
};
enum { LOOPS = sizeof loops / sizeof loops[0] };

static double measure(const struct loop *loop, struct calls through)
{
    static double unused;
    mpi = through;
    if (loop->round == test)
        mpi.Irecv(&unused, 1, MPI_DOUBLE, rank, 99, WORLD, &never);
    MPI_Barrier(WORLD);
    double start = MPI_Wtime();
    for (int i = 0; i < ROUNDS; i++)
        loop->round();
    double took = MPI_Wtime() - start;
    if (loop->round == test) {
        mpi.Send(&out, 1, MPI_DOUBLE, rank, 99, WORLD);
        mpi.Wait(&never, MPI_STATUS_IGNORE);
    }
    return took * 1e9 / ROUNDS / loop->calls;
}

int main(void)
{
    static double times[BATCHES * LOOPS][2];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(WORLD, &rank);
    struct calls tool = calls_by(through_tool), plain = calls_by(straight);
    for (int i = 0; i < BATCHES * LOOPS; i++) {
        times[i][0] = measure(&loops[i % LOOPS], plain);
        times[i][1] = measure(&loops[i % LOOPS], tool);
    }
    for (int i = 0; rank == 0 && i < BATCHES * LOOPS; i++)
        printf("loop %s %f %f\n", loops[i % LOOPS].name, times[i][0], times[i][1]);
    return MPI_Finalize();
}
