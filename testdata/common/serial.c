/* A program without MPI. Its argument names a scene. */
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#include "../include/burn.h"

APART void heavy(void)
{
    BURN(0.45);
}

APART void light(void)
{
    BURN(0.15);
}

/* Takes 300 page faults and 50 naps on one CPU. */
APART void *late_thread(void *cpu)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(*(int *)cpu, &one);
    sched_setaffinity(0, sizeof one, &one);
    size_t page = (size_t)getpagesize();
    char *memory = mmap(0, 300 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, 300 * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < 300; i++)
        memory[i * page] = 1;
    for (int i = 0; i < 50; i++)
        usleep(100);
    heavy();
    return cpu;
}

static void threads(void)
{
    pthread_t thread;
    sigset_t all, old;
    int cpu = sched_getcpu();
    light();
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &old);
    pthread_create(&thread, NULL, late_thread, &cpu);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    pthread_join(thread, NULL);
    printf("%d", cpu);
}

/* Each level takes 2 KB of stack. */
APART int descend(int levels)
{
    volatile char room[2048] = {0};
    if (levels)
        return descend(levels - 1) + room[0];
    heavy();
    heavy();
    return room[0];
}

static void *idle(void *unused)
{
    return unused;
}

static void churn(void)
{
    for (int i = 0; i < 1500; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, idle, NULL);
        pthread_join(thread, NULL);
    }
    threads();
}

APART void read_the_clock(void)
{
    struct timeval now;
    for (double until = thread_seconds() + 0.5; thread_seconds() < until;)
        for (int i = 0; i < 500000; i++)
            gettimeofday(&now, NULL);
}

static void on_alarm(int number)
{
    (void)number;
    heavy();
    NO_TAIL_CALL();
}

/* The stack ends at an unmapped page, which an unbounded copy would run into. */
static void coroutine(void)
{
    enum { SIZE = 1 << 16 };
    static ucontext_t here, there;
    char *stack = mmap(0, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + SIZE, SIZE, PROT_NONE);
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack, .ss_size = SIZE};
    there.uc_link = &here;
    makecontext(&there, heavy, 0);
    swapcontext(&here, &there);
}

/* Each library gets the addresses of the one before. */
static void plugins(char **paths)
{
    for (; *paths; paths++) {
        void *plugin = dlopen(*paths, RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "run"))();
        dlclose(plugin);
    }
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (!strcmp(scene, "threads"))
        threads();
    else if (!strcmp(scene, "deep"))
        return descend(60);
    else if (!strcmp(scene, "churn"))
        churn();
    else if (!strcmp(scene, "clock"))
        read_the_clock();
    else if (!strcmp(scene, "coroutine"))
        coroutine();
    else if (!strcmp(scene, "plugins"))
        plugins(argv + 2);
    else if (!strcmp(scene, "handler"))
        return signal(SIGALRM, on_alarm) == SIG_ERR || raise(SIGALRM);
    else {
        if (!strcmp(scene, "replace") && rename(argv[2], argv[3]) != 0)
            return 1;
        heavy();
        light();
    }
    return 0;
}
