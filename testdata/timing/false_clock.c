/* To be preloaded: the monotonic clock runs a hundred times too fast. */
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *t)
{
    int result = (int)syscall(SYS_clock_gettime, clock, t);
    if (clock == CLOCK_MONOTONIC) {
        t->tv_sec = t->tv_sec * 100 + t->tv_nsec / 10000000;
        t->tv_nsec = t->tv_nsec % 10000000 * 100;
    }
    return result;
}
