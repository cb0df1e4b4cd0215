/* Uses stub_mpi.c and each part of libc that the library stands in for or needs. It prints glibc's
 * version. The main thread sends 3 times, and another computes for 0.4 s and sends 4 times. */
#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../include/burn.h"

int MPI_Init(int *argc, char ***argv);
int MPI_Send(const void *buffer, int count, int type, int dest, int tag, int comm);
int MPI_Finalize(void);

static volatile sig_atomic_t failures, signals;

static void send_times(int n)
{
    while (n--)
        failures += MPI_Send(&n, 1, 20, 300, 4000, 50000) != 54321;
}

static APART void *work(void *unused)
{
    sigset_t all;
    sigfillset(&all);
    failures += pthread_sigmask(SIG_BLOCK, &all, NULL) != 0;
    BURN(0.4);
    send_times(4);
    return unused;
}

static void count_signal(int number)
{
    signals += number == SIGUSR1;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    int status = 1;
    if (MPI_Init(&argc, &argv) != 0 || pthread_create(&thread, NULL, work, NULL) != 0)
        return 1;
    pthread_join(thread, NULL);
    send_times(3);
    if (signal(SIGUSR1, count_signal) == SIG_ERR || raise(SIGUSR1) != 0 || signals != 1)
        return 2;
    void *library = dlopen("libm.so.6", RTLD_NOW);
    if (!library || dlclose(library) != 0)
        return 3;
    if (fork() == 0) {
        send_times(100); /* a child is no part of the rank */
        _exit(failures);
    }
    wait(&status);
    puts(gnu_get_libc_version());
    return MPI_Finalize() || status || failures;
}
