/* Uses every signal, and the parts of glibc that use signals of their own. */
#include <aio.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#if __has_include(<threads.h>) /* since glibc 2.28 */
#include <threads.h>
#endif

#include "awkward.h"

static volatile sig_atomic_t received[NSIG];

static void count(int number)
{
    received[number]++;
}

/* As PETSc does, whose handler ends the program. */
SCENE(handle_every_signal)
{
    for (int number = 1; number < NSIG; number++)
        (void)signal(number, count);
    repeat(spin);
    REQUIRE(raise(SIGURG) == 0 && raise(SIGPROF) == 0 && raise(SIGRTMIN) == 0);
    for (int number = 1; number < NSIG; number++)
        if (received[number])
            printf("signal %d came %d times\n", number, received[number]);
}

SCENE(block_every_signal)
{
    sigset_t all;
    struct signalfd_siginfo info;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    int fd = signalfd(-1, &all, SFD_NONBLOCK);
    REQUIRE(raise(SIGURG) == 0);
    repeat(spin);
    while (read(fd, &info, sizeof info) > 0)
        printf("signal %u was pending\n", info.ssi_signo);
    REQUIRE(raise(SIGURG) == 0); /* this one stays */
}

/* A handler's old action is read back as it was set, and a one-shot handler goes. */
SCENE(read_actions_back)
{
    struct sigaction old;
    handle(SIGUSR1, count, SA_ONSTACK | SA_RESETHAND);
    REQUIRE(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_handler == count);
    REQUIRE(raise(SIGUSR1) == 0 && sigaction(SIGUSR1, NULL, &old) == 0);
    printf("came %d time, flags %x\n", received[SIGUSR1], (unsigned)old.sa_flags);
    handle(SIGUSR2, count, SA_ONSTACK);
    pid_t child = vfork(); // NOLINT: its handlers are its own, although its memory is not
    if (child == 0) {
        handle(SIGUSR2, _exit, SA_ONSTACK); // NOLINT
        _exit(0);
    }
    REQUIRE(waitpid(child, NULL, 0) == child && sysv_signal(SIGUSR2, count) == count);
    REQUIRE(signal(SIGUSR2, SIG_IGN) == count);
    repeat(spin);
}

/* The sum lives in a vector register, and the handler has uses of its own for those. */
static void sum_between_signals(void)
{
    double sum = 0;
    for (int i = 0; i < 100000; i++)
        sum += 0.5;
    REQUIRE(sum == 50000);
    spin();
}

static void use_registers(int number)
{
    static volatile double half = 0.5;
    received[number] = (int)(half * 2);
}

SCENE(own_timers)
{
    const struct itimerval often = {{0, 200}, {0, 200}}, never = {0};
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = guarded(1 << 16), .ss_size = 1 << 16}, NULL) == 0);
    handle(SIGALRM, use_registers, SA_ONSTACK | SA_RESTART);
    handle(SIGPROF, use_registers, SA_ONSTACK | SA_RESTART);
    setitimer(ITIMER_REAL, &often, NULL);
    setitimer(ITIMER_PROF, &often, NULL);
    repeat(sum_between_signals);
    setitimer(ITIMER_REAL, &never, NULL);
    setitimer(ITIMER_PROF, &never, NULL);
    printf("both timers fired: %d\n", received[SIGALRM] && received[SIGPROF]);
}

static atomic_bool started;

static void *spin_until_cancelled(void *unused)
{
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL); // NOLINT: that is the scene
    for (started = true; started;)
        spin();
    return unused;
}

/* glibc signals every thread to change its IDs, and one to cancel it. */
SCENE(change_ids_and_cancel)
{
    pthread_t thread;
    void *result = NULL;
    pthread_create(&thread, NULL, spin_until_cancelled, NULL);
    while (!started)
        usleep(1000);
    REQUIRE(setgid(getgid()) == 0);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    REQUIRE(result == PTHREAD_CANCELED);
    repeat(spin);
}

/* glibc starts a thread for this without calling pthread_create. */
SCENE(asynchronous_read)
{
    char byte;
    struct aiocb request = {
        .aio_fildes = open("/dev/zero", O_RDONLY), .aio_buf = &byte, .aio_nbytes = 1};
    REQUIRE(aio_read(&request) == 0);
    REQUIRE(aio_suspend((const struct aiocb *[]){&request}, 1, NULL) == 0);
    repeat(spin);
}

#ifdef ONCE_FLAG_INIT
static int spin_and_answer(void *unused)
{
    spin_in_thread(unused);
    return -42;
}

SCENE(c11_thread)
{
    thrd_t thread;
    int answer = 0;
    REQUIRE(thrd_create(&thread, spin_and_answer, NULL) == thrd_success);
    REQUIRE(thrd_join(thread, &answer) == thrd_success && answer == -42);
}
#else
SCENE(c11_thread)
{
    repeat(spin);
}
#endif

SCENE(no_room_for_signals)
{
    REQUIRE(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    repeat(spin);
}
