/* Scenes with the calls that a profiler times: files, locks and sleep. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static int cleaned, ends[2];

static void clean_up(void *locked)
{
    cleaned++;
    if (locked)
        REQUIRE(pthread_mutex_unlock(&mutex) == 0);
}

static void *block_for_ever(void *way)
{
    static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
    char byte, how = *(const char *)way;
    if (how == 'c')
        pthread_mutex_lock(&mutex);
    pthread_cleanup_push(clean_up, how == 'c' ? way : NULL);
    if (how == 'c')
        for (;;)
            pthread_cond_wait(&never, &mutex);
    REQUIRE(how == 'r' ? read(ends[0], &byte, 1) : sleep(100));
    pthread_cleanup_pop(0);
    return NULL;
}

SCENE(cancel_waiting_threads)
{
    REQUIRE(pipe(ends) == 0);
    for (const char *way = "crs"; *way; way++) {
        pthread_t thread;
        void *result = NULL;
        REQUIRE(pthread_create(&thread, NULL, block_for_ever, (void *)way) == 0);
        usleep(20000);
        REQUIRE(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0);
        REQUIRE(result == PTHREAD_CANCELED);
    }
    printf("%d handlers cleaned up\n", cleaned);
    repeat(spin);
}

static sigjmp_buf escape;

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

/* Its work afterwards is no sleep. */
SCENE(jump_out_of_sleep)
{
    handle(SIGALRM, jump_out, 0);
    if (!sigsetjmp(escape, true)) {
        ualarm(20000, 0);
        sleep(100);
    }
    repeat(spin);
}

static int log_file;
static volatile long logged;

static void write_in_handler(int number)
{
    int saved = errno, fd = open("handler.log", O_WRONLY | O_CREAT | O_APPEND, 0644);
    REQUIRE(write(fd, &number, 1) == 1 && close(fd) == 0);
    logged = logged + 1;
    errno = saved;
}

static void use_files(void)
{
    for (int i = 0; i < 50; i++) {
        int fd = open("main.log", O_WRONLY | O_CREAT | O_APPEND, 0644);
        REQUIRE(write(fd, "x", 1) == 1 && write(log_file, "y", 1) == 1 && close(fd) == 0);
    }
}

SCENE(files_in_a_handler)
{
    log_file = open("other.log", O_WRONLY | O_CREAT, 0644);
    handle(SIGALRM, write_in_handler, SA_RESTART);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 300}, {0, 300}}, NULL);
    alternate_with_spin(use_files);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 0}}, NULL);
    printf("the handler wrote: %d\n", logged > 0);
}

#define SHOW(call)                                                                                 \
    (errno = EDOM, result = (long)(call), printf(#call ": %ld, %s\n", result, strerror(errno)))

static void *lock_and_end(void *lock)
{
    pthread_mutex_lock(lock);
    return NULL;
}

SCENE(results_and_errno)
{
    long result;
    char byte = 0;
    int fd = open("plain.log", O_WRONLY | O_CREAT, 0644);
    SHOW(write(fd, &byte, 1));
    SHOW(read(fd, &byte, 1));
    SHOW(fsync(fd));
    SHOW(close(fd));
    SHOW(close(fd));
    SHOW(write(-1, &byte, 1));
    SHOW(open("no/such/file", O_RDONLY));
    SHOW(fopen("no/such/file", "r"));
    SHOW(usleep(30000));
    SHOW(poll(NULL, 0, 30));
    SHOW(nanosleep(&(struct timespec){0, -1}, NULL));

    pthread_mutexattr_t attributes;
    pthread_mutex_t lock;
    pthread_t thread;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_init(&lock, &attributes);
    SHOW(pthread_mutex_lock(&lock));
    SHOW(pthread_mutex_lock(&lock));
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&lock, &attributes);
    REQUIRE(pthread_create(&thread, NULL, lock_and_end, &lock) == 0 &&
            pthread_join(thread, NULL) == 0);
    SHOW(pthread_mutex_lock(&lock));
    SHOW(pthread_mutex_unlock(&lock));
    SHOW(pthread_mutex_lock(&lock));
    SHOW(pthread_mutex_lock(&lock));
    repeat(spin);
}

static void *open_files(void *stop)
{
    while (!__atomic_load_n((bool *)stop, __ATOMIC_ACQUIRE))
        close(open("busy.log", O_WRONLY | O_CREAT, 0644));
    return NULL;
}

/* A child must not find a lock of the profiler's held. */
SCENE(fork_amid_files)
{
    pthread_t thread;
    bool stop = false;
    int status, well = 0;
    REQUIRE(pthread_create(&thread, NULL, open_files, &stop) == 0);
    for (int i = 0; i < 30; i++) {
        if (fork() == 0)
            _exit(write(open("child.log", O_WRONLY | O_CREAT, 0644), "z", 1) != 1 || usleep(10));
        well += wait(&status) > 0 && status == 0;
    }
    __atomic_store_n(&stop, true, __ATOMIC_RELEASE);
    pthread_join(thread, NULL);
    printf("%d children wrote\n", well);
    repeat(spin);
}
