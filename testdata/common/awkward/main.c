/* Plays the scene that its argument names, and then prints the state of the process.
 * With -DSERIAL it has no MPI, and so starts with one thread. */
#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#ifndef SERIAL
#include <mpi.h>
#endif

#include "awkward.h"

enum { SPIN_NANOS = 250000000, STEPS_PER_READING = 16, PATTERN = 0x5a };

__attribute__((noinline)) void spin(void)
{
    for (long i = 0; i < 3000000; i++)
        __asm__ volatile("" : "+r"(i));
}

static long thread_nanos(void)
{
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1000000000 + t.tv_nsec;
}

/* The clock is read less often than the kernel ticks; include/burn.h says why. */
void repeat(void (*step)(void))
{
    for (long until = thread_nanos() + SPIN_NANOS; thread_nanos() < until;)
        for (int i = 0; i < STEPS_PER_READING; i++)
            step();
}

/* Spin gets twice its usual time, since its share of the samples is now a matter of chance. */
void alternate_with_spin(void (*step)(void))
{
    long start = thread_nanos();
    for (int i = 0; i < STEPS_PER_READING; i++)
        spin();
    for (long n = 2L * SPIN_NANOS * STEPS_PER_READING / (thread_nanos() - start); n > 0; n--) {
        errno = EDOM;
        spin();
        REQUIRE(errno == EDOM);
        step();
    }
}

void *spin_in_thread(void *unused)
{
    repeat(spin);
    return unused;
}

char *guarded(size_t size)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(memory != MAP_FAILED);
    return memset(memory, PATTERN, size);
}

size_t untouched(const char *memory, size_t size)
{
    size_t count = 0;
    while (count < size && memory[count] == PATTERN)
        count++;
    return count;
}

void handle(int number, void (*handler)(int), int flags)
{
    struct sigaction action = {.sa_handler = handler, .sa_flags = flags};
    REQUIRE(sigaction(number, &action, NULL) == 0);
}

static void print_signals(void)
{
    sigset_t blocked, pending;
    sigprocmask(SIG_BLOCK, NULL, &blocked);
    sigpending(&pending);
    for (int number = 1; number <= SIGRTMAX; number++) {
        struct sigaction action = {0};
        sigaction(number, NULL, &action);
        bool ignored = action.sa_handler == SIG_IGN;
        int kind = ignored ? 'i' : action.sa_handler == SIG_DFL ? 'd' : 'h';
        printf("%d:%c%x%s%s ", number, kind, kind == 'h' ? (unsigned)action.sa_flags : 0,
               sigismember(&blocked, number) == 1 ? "b" : "",
               sigismember(&pending, number) == 1 ? "p" : "");
    }
    stack_t stack;
    sigaltstack(NULL, &stack);
    printf("\nsignal stack: %zu bytes, flags %x\n", stack.ss_size, (unsigned)stack.ss_flags);
}

static void print_descriptors(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    int open = 0;
    for (int fd = 0; fd < (int)limit.rlim_cur; fd++)
        open += fcntl(fd, F_GETFD) >= 0;
    printf("descriptors: %d of %d\n", open, (int)limit.rlim_cur);
}

int main(int argc, char **argv)
{
#ifndef SERIAL
    MPI_Init(NULL, NULL);
    feclearexcept(FE_ALL_EXCEPT); /* MPI's own */
#endif
    REQUIRE(argc == 2 && play(argv[1]));
    printf("floating point: flags %x, traps %x, rounding %x\n",
           (unsigned)fetestexcept(FE_ALL_EXCEPT), (unsigned)fegetexcept(), (unsigned)fegetround());
    fedisableexcept(FE_ALL_EXCEPT);
    print_signals();
    print_descriptors();
#ifndef SERIAL
    MPI_Finalize();
#endif
    return 0;
}
