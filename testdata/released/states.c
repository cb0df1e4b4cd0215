/* Linked with released.c and -fopenmp for the results that have states. Before main, each rank
 * opens 7 parallel regions, writes 3 times 100 bytes and sleeps for 0.1 s. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

__attribute__((constructor)) static void prepare(void)
{
    static char data[100];
    int fd = open("released.dat", O_WRONLY | O_CREAT, 0644);
    for (int i = 0; i < 7; i++) {
#pragma omp parallel num_threads(2)
        __asm__ volatile("");
    }
    for (int i = 0; i < 3; i++)
        if (write(fd, data, sizeof data) != sizeof data)
            abort();
    usleep(100000);
    close(fd);
}
