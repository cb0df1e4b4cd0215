/* Relies on its descriptors, its memory, its errno and its floating-point state. */
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifndef SERIAL
#include <mpi.h>
#endif

#include "awkward.h"

enum { THREADS = 64 };

static pthread_barrier_t together;

static void *stay(void *unused)
{
    pthread_barrier_wait(&together);
    pthread_barrier_wait(&together);
    return unused;
}

static void among_idle_threads(void (*act)(void))
{
    pthread_t threads[THREADS];
    pthread_barrier_init(&together, NULL, THREADS + 1);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, stay, NULL) == 0);
    pthread_barrier_wait(&together);
    act();
    pthread_barrier_wait(&together);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void open_all(void)
{
    static int fds[1 << 16];
    int count = 0;
    while (count < 1 << 16 && (fds[count] = open("/dev/null", O_RDONLY)) >= 0)
        count++;
    repeat(spin);
    printf("opened %d files\n", count);
    while (count--)
        close(fds[count]);
}

SCENE(every_descriptor)
{
    among_idle_threads(open_all);
}

static void count_arenas(void)
{
    char *text = NULL;
    size_t size = 0;
    int arenas = 0;
    FILE *stream = open_memstream(&text, &size);
    REQUIRE(stream && malloc_info(0, stream) == 0 && fclose(stream) == 0);
    for (const char *at = text; (at = strstr(at, "<heap nr")); at++)
        arenas++;
    printf("malloc has %d arenas\n", arenas);
    free(text);
    repeat(spin);
}

/* An arena takes 64 MB of address space, and a thread that never allocates has none. */
SCENE(threads_that_never_allocate)
{
    among_idle_threads(count_arenas);
}

static atomic_bool done;

static void *nothing(void *unused)
{
    return unused;
}

static void *start_threads(void *unused)
{
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, nothing, NULL);
        pthread_join(thread, NULL);
    }
    done = true;
    return unused;
}

SCENE(lowest_descriptor_while_threads_end)
{
    pthread_t thread;
    int lowest = dup(STDOUT_FILENO);
    pthread_create(&thread, NULL, start_threads, NULL);
    while (!done)
        REQUIRE(close(lowest) == 0 && dup(STDOUT_FILENO) == lowest);
    pthread_join(thread, NULL);
    repeat(spin);
}

/* After a long gap, and often enough to make a loop of polls. */
static void call_mpi(void)
{
#ifndef SERIAL
    int rank, found;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 200; i++)
        MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Irecv(&found, 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &request);
    MPI_Send(&rank, 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
#endif
}

SCENE(floating_point_flags)
{
    fesetround(FE_UPWARD);
    alternate_with_spin(call_mpi);
}

SCENE(floating_point_traps)
{
    feenableexcept(FE_ALL_EXCEPT);
    alternate_with_spin(call_mpi);
}

SCENE(children)
{
    int status = 0;
    (void)fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        spin();
        execlp("grep", "grep", "-E", "Sig(Blk|Pnd|Cgt)", "/proc/self/status", NULL);
        _exit(1);
    }
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    repeat(spin);
}

extern int mpi_init_(int *) __attribute__((weak));

SCENE(look_for_mpi)
{
    const char *names[] = {"MPI_Init", "PMPI_Init", "MPI_Send_c", "mpi_init_", "mpi_init_f08_"};
    for (size_t i = 0; i < sizeof names / sizeof names[0]; i++) {
        Dl_info info = {.dli_fname = "nowhere"};
        void *function = dlsym(RTLD_DEFAULT, names[i]);
        REQUIRE(!function == !!dlerror());
        if (function)
            dladdr(function, &info);
        printf("%s is in %s\n", names[i], info.dli_fname);
    }
    printf("a weak reference is %s\n", mpi_init_ ? "bound" : "null");
    repeat(spin);
}

static void sleep_briefly(void)
{
    for (int i = 0; i < 50; i++)
        REQUIRE(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, NULL) == 0);
}

/* A signal that comes just as a blocking call begins would make that fail. */
SCENE(blocking_calls)
{
    alternate_with_spin(sleep_briefly);
}

/* The status must come through as well. */
SCENE(die)
{
    repeat(spin);
    exit(3);
}
