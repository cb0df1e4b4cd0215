/* A hot loop between blocking calls. It fails if one is interrupted, if its sums come out wrong, or
 * if it finds a descriptor or a signal that is not its own. */
#include <dirent.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../include/burn.h"

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

APART static double hot(long n)
{
    double sum = 0;
    for (long i = 0; i < n; i++)
        sum += (double)i;
    return sum;
}

static int descriptors(void)
{
    int count = 0;
    DIR *list = opendir("/proc/self/fd");
    while (list && readdir(list))
        count++;
    if (list)
        closedir(list);
    return count;
}

static _Atomic int computing;

/* Each stretch is about as long as a pair of snapshots, so most pairs end in a blocking call. */
static void *alternate(void *seconds)
{
    unsigned seed = 1;
    computing = 1;
    for (double until = thread_seconds() + *(double *)seconds; thread_seconds() < until;) {
        long n = 1 + rand_r(&seed) % 100000;
        require(hot(n) == (double)n * (double)(n - 1) / 2, "the sum");
        require(ppoll(NULL, 0, &(struct timespec){.tv_nsec = 1000}, NULL) == 0, "ppoll");
    }
    return NULL;
}

/* While the other thread computes, the lowest free descriptor must stay free. */
static void redirect_input(void)
{
    int input = dup(STDIN_FILENO);
    while (!computing)
        usleep(1000);
    for (double until = thread_seconds() + 0.4; thread_seconds() < until;)
        require(close(STDIN_FILENO) == 0 && dup(input) == STDIN_FILENO, "the lowest descriptor");
    close(input);
}

static volatile sig_atomic_t signalled;

static void note(int number)
{
    signalled = number;
}

int main(void)
{
    int before = descriptors(), status = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, alternate, &(double){0.9});
    redirect_input();
    alternate(&(double){0.5});
    pthread_join(thread, NULL);
    pid_t child = fork();
    if (child == 0)
        _exit(descriptors() > before);
    require(waitpid(child, &status, 0) == child && status == 0, "the child's descriptors");
    require(descriptors() == before, "descriptors");
    signal(SIGURG, note);
    alternate(&(double){0.1});
    require(!signalled, "a signal");
    return 0;
}
