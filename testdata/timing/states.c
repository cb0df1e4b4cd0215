/* Plays a scene in which threads lose time in one way. The truth is what its own clocks measure,
 * as "lost": the seconds that the report is to find. Work is by the wall clock, so that it holds
 * under any load. */
#include <fcntl.h>
#include <malloc.h>
#include <mpi.h>
#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "../include/burn.h"
#include "../include/scenes.h"

enum { STEPS = 200 };
static const double unit = 0.002;

static int rank;
static double lost, started;

static void finish(void)
{
    measured(rank, "lost", lost);
    measured(rank, "life", wall_seconds() - started);
    MPI_Finalize();
}

/* Returns for how long it has really worked. */
APART static double work(double seconds)
{
    double start = wall_seconds();
    while (wall_seconds() < start + seconds)
        for (volatile int i = 0; i < 500; i = i + 1)
            ;
    return wall_seconds() - start;
}

static double half_the_difference(const double took[2])
{
    return (took[0] > took[1] ? took[0] - took[1] : took[1] - took[0]) / 2;
}

APART static void uneven_loop(void)
{
    double took[2];
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 2; i++)
        took[i] = work(i ? 2 * unit : unit / 2);
    lost += half_the_difference(took);
}

SCENE(imbalance)
{
    for (int step = 0; step < STEPS; step++)
        uneven_loop();
}

/* Each thread does as much in all, but never at the same time as the other. */
SCENE(phases)
{
    static double took[STEPS][2];
#pragma omp parallel num_threads(2)
    for (int step = 0; step < STEPS; step++) {
        int self = omp_get_thread_num();
        took[step][self] = work(self == step % 2 ? 2 * unit : unit / 2);
#pragma omp barrier
    }
    for (int step = 0; step < STEPS; step++)
        lost += half_the_difference(took[step]);
}

/* The tasks run in the region's last barrier, where one is far longer than the rest. */
SCENE(tasks)
{
    for (int step = 0; step < STEPS / 4; step++) {
        double took[2] = {0};
#pragma omp parallel num_threads(2)
#pragma omp single nowait
        for (int i = 0; i < 3; i++) {
#pragma omp task shared(took)
            took[omp_get_thread_num()] += work(i ? unit : 8 * unit);
        }
        lost += half_the_difference(took);
    }
}

APART static void serial_part(void)
{
    lost += work(unit);
}

SCENE(serial)
{
    for (int step = 0; step < STEPS; step++) {
        serial_part();
#pragma omp parallel num_threads(2)
        work(unit);
    }
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

APART static void *take_turns(void *unused)
{
    for (int step = 0; step < STEPS; step++) {
        double start = wall_seconds();
        pthread_mutex_lock(&mutex);
        lost += wall_seconds() - start;
        work(unit);
        pthread_mutex_unlock(&mutex);
        work(unit / 10);
    }
    return unused;
}

SCENE(mutexes)
{
    pthread_t thread;
    pthread_create(&thread, NULL, take_turns, NULL);
    take_turns(NULL);
    pthread_join(thread, NULL);
}

APART static void hold(void)
{
    static volatile double held;
    held = held + work(unit);
}

SCENE(critical)
{
#pragma omp parallel num_threads(2)
    for (int step = 0; step < STEPS; step++) {
        double start = wall_seconds();
#pragma omp critical
        {
            lost += wall_seconds() - start;
            hold();
        }
        work(unit / 10);
    }
}

static void take_long(void *in, void *out, int *count,
                      MPI_Datatype *type) // NOLINT(readability-non-const-parameter)
{
    (void)in, (void)out, (void)count, (void)type;
    work(unit);
}

/* One thread is in MPI for as long as the other works. */
SCENE(overlap)
{
    MPI_Op slow;
    MPI_Op_create(take_long, 1, &slow);
    for (int step = 0; step < STEPS; step++) {
#pragma omp parallel num_threads(2)
        if (omp_get_thread_num() == 0)
            MPI_Reduce_local(&step, &(int){0}, 1, MPI_INT, slow);
        else
            lost += work(unit);
    }
}

SCENE(both_in_mpi)
{
    MPI_Op slow;
    MPI_Op_create(take_long, 1, &slow);
    for (int step = 0; step < STEPS; step++) {
        double took[2];
#pragma omp parallel num_threads(2)
        {
            int self = omp_get_thread_num();
            MPI_Reduce_local(&step, &(int){0}, 1, MPI_INT, slow);
            took[self] = work(self ? 2 * unit : unit / 2);
        }
        lost += half_the_difference(took);
    }
}

/* The rank ends within its region. */
SCENE(open_region)
{
    static double took[2];
#pragma omp parallel num_threads(2)
    {
        int self = omp_get_thread_num();
        for (int step = 0; step < STEPS; step++) {
            took[self] = work(self ? 2 * unit : unit / 2);
#pragma omp barrier
#pragma omp single
            lost += half_the_difference(took);
        }
#pragma omp master
        {
            work(STEPS * unit);
            finish();
            _exit(0);
        }
#pragma omp barrier
    }
}

SCENE(lone_critical)
{
    static volatile int count;
    for (double end = wall_seconds() + STEPS * unit; wall_seconds() < end;)
        for (int i = 0; i < 10000; i++) {
#pragma omp critical
            count = count + 1;
        }
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

/* It leaves the stack as the call that was interrupted has had it. */
APART static void work_deep_down(void)
{
    volatile char untouched[1 << 14];
    untouched[0] = (char)work(STEPS * unit);
    (void)untouched[0];
}

SCENE(left_sleep)
{
    (void)signal(SIGALRM, jump_out);
    lost = -wall_seconds();
    if (!sigsetjmp(escape, 1)) {
        timer_t timer;
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGALRM};
        event._sigev_un._tid = gettid();
        timer_create(CLOCK_MONOTONIC, &event, &timer);
        timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 100000000}}, NULL);
        sleep(100);
    }
    lost += wall_seconds();
    work_deep_down();
}

APART static void feed_slow_reader(FILE *reader)
{
    static char bytes[1 << 20];
    lost = -wall_seconds();
    if (fwrite(bytes, 1, sizeof bytes, reader) != sizeof bytes || pclose(reader) != 0)
        abort();
    lost += wall_seconds();
}

SCENE(full_pipe)
{
    feed_slow_reader(popen("sleep 0.3; cat >/dev/null; sleep 0.2", "w")); // NOLINT(cert-env33-c)
}

SCENE(dependent_iterations)
{
    lost = -wall_seconds();
#pragma omp parallel for ordered(1) schedule(static, 1) num_threads(2)
    for (int i = 0; i < 2 * STEPS; i++) {
#pragma omp ordered depend(sink : i - 1)
        work(unit);
#pragma omp ordered depend(source)
    }
    lost += wall_seconds();
}

/* One thread does all the work, while the other waits for the lock. */
SCENE(once)
{
    static int done;
#pragma omp parallel num_threads(2)
#pragma omp critical
    if (!done++)
        lost = work(STEPS * unit);
}

static void *drive(void *unused)
{
    serial();
    return unused;
}

SCENE(serial_off_main)
{
    pthread_t thread;
    pthread_create(&thread, NULL, drive, NULL);
    pthread_join(thread, NULL);
}

static void *work_in_background(void *unused)
{
    while (!unused) {
        work(unit / 4);
        pthread_mutex_lock(&mutex);
        pthread_mutex_unlock(&mutex);
    }
    return unused;
}

/* Nobody waits for the thread that waits. */
SCENE(background_lock)
{
    pthread_t thread;
    pthread_create(&thread, NULL, work_in_background, NULL);
    for (int step = 0; step < STEPS / 5; step++) {
        pthread_mutex_lock(&mutex);
        lost += work(4 * unit);
        pthread_mutex_unlock(&mutex);
        work(unit);
    }
}

SCENE(teams)
{
    for (int step = 0; step < STEPS; step++) {
#pragma omp teams distribute parallel for num_teams(1) num_threads(2)
        for (int i = 0; i < 2; i++)
            work(unit);
    }
}

static void *await_work(void *unused)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    pthread_mutex_lock(&mutex);
    while (!unused)
        pthread_cond_wait(&never, &mutex);
    return unused;
}

SCENE(idle_pool)
{
    pthread_t thread;
    for (int i = 0; i < 3; i++)
        pthread_create(&thread, NULL, await_work, NULL);
    lost = 3 * work(STEPS * unit);
}

/* In these, rank 1 does something more before each of some barriers. */
static void make_late(void (*extra)(void))
{
    for (int step = 0; step < 10; step++) {
        work(10 * unit);
        double start = wall_seconds();
        if (rank == 1)
            extra();
        lost += wall_seconds() - start;
        MPI_Barrier(MPI_COMM_WORLD);
    }
}

#define FOR_A_WHILE for (double end = wall_seconds() + 30 * unit; wall_seconds() < end;)

static char block[1 << 20];

APART static void write_blocks(void)
{
    int fd = open("blocks.dat", O_WRONLY | O_CREAT, 0644);
    FOR_A_WHILE
    if (pwrite(fd, block, sizeof block, 0) < 0 || fsync(fd) != 0)
        abort();
    close(fd);
}

APART static void write_bytes(void)
{
    int fd = open("bytes.dat", O_WRONLY | O_CREAT, 0644);
    FOR_A_WHILE
    for (int i = 0; i < 100; i++)
        if (write(fd, block, 8) < 0)
            abort();
    close(fd);
}

APART static void write_text(void)
{
    FILE *f = fopen("text.dat", "a");
    FOR_A_WHILE
    for (int i = 0; i < 100; i++)
        (void)fprintf(f, "%.15e\n", i / 7.0);
    (void)fclose(f);
}

APART static void write_by_mpi(void)
{
    MPI_File file;
    MPI_File_open(MPI_COMM_SELF, "mpi.dat", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    FOR_A_WHILE
    MPI_File_write_at(file, 0, block, sizeof block, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

APART static void take_naps(void)
{
    FOR_A_WHILE
    usleep(300);
}

static void *hold_lock(void *held)
{
    pthread_mutex_lock(&mutex);
    __atomic_store_n((int *)held, 1, __ATOMIC_RELEASE);
    work(30 * unit);
    pthread_mutex_unlock(&mutex);
    return NULL;
}

APART static void await_lock(void)
{
    pthread_t thread;
    int held = 0;
    pthread_create(&thread, NULL, hold_lock, &held);
    while (!__atomic_load_n(&held, __ATOMIC_ACQUIRE))
        usleep(50);
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    pthread_join(thread, NULL);
}

#define LATE_BY(function)                                                                          \
    SCENE(late_by_##function)                                                                      \
    {                                                                                              \
        make_late(function);                                                                       \
    }
LATE_BY(write_blocks)
LATE_BY(write_bytes)
LATE_BY(write_text)
LATE_BY(write_by_mpi)
LATE_BY(take_naps)
LATE_BY(await_lock)

APART static void *save(void *unused)
{
    double start = wall_seconds();
    write_blocks();
    lost += wall_seconds() - start;
    return unused;
}

SCENE(worker_writes)
{
    for (int step = 0; step < 15; step++) {
#pragma omp parallel num_threads(2)
        {
            work(2 * unit);
            if (omp_get_thread_num() == 1)
                save(NULL);
        }
    }
}

SCENE(joined_writer)
{
    for (int step = 0; step < 15; step++) {
        pthread_t thread;
        pthread_create(&thread, NULL, save, NULL);
        pthread_join(thread, NULL);
        work(2 * unit);
    }
}

/* The text's buffer fills less often than the other file is written. */
SCENE(two_files)
{
    FILE *text = fopen("text.dat", "w"), *binary = fopen("binary.dat", "w");
    for (double end = wall_seconds() + 1.5; wall_seconds() < end;) {
        double start = wall_seconds();
        for (int i = 0; i < 100; i++)
            (void)fprintf(text, "%.15e\n", i / 7.0);
        lost += wall_seconds() - start;
        (void)fwrite(block, 1, 4096, binary);
    }
    (void)fclose(text), (void)fclose(binary);
}

static double system_seconds(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return (double)usage.ru_stime.tv_sec + 1e-6 * (double)usage.ru_stime.tv_usec;
}

APART static void touch_temporary(void)
{
    enum { SIZE = 1 << 20 };
    volatile char *temporary = malloc(SIZE);
    for (int i = 0; i < SIZE; i += 4096)
        temporary[i] = 1;
    free((void *)temporary);
}

APART static void only_compute(void)
{
    for (volatile int i = 0; i < 100000; i = i + 1)
        ;
}

/* The two functions alternate far faster than samples come. */
SCENE(faults)
{
    mallopt(M_MMAP_THRESHOLD, 1 << 16);
    lost = -system_seconds();
    for (double end = thread_seconds() + 1.5; thread_seconds() < end;)
        for (int i = 0; i < 50; i++) {
            touch_temporary();
            only_compute();
        }
    lost += system_seconds();
}

/* Two children share the rank's core with it. */
SCENE(starved)
{
    double start = wall_seconds(), cpu = thread_seconds();
    for (int i = 0; i < 2; i++)
        if (fork() == 0)
            _exit(work(1) < 0);
    work(1);
    lost = wall_seconds() - start - (thread_seconds() - cpu);
    while (wait(NULL) > 0)
        ;
}

int main(int argc, char **argv)
{
    int level;
    started = wall_seconds();
    int wanted =
        argc == 2 && !strcmp(argv[1], "both_in_mpi") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED;
    MPI_Init_thread(&argc, &argv, wanted, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc != 2 || !play(argv[1]))
        abort();
    finish();
    return 0;
}
