/* Takes only the lock of the table of files, and allocates nothing. */
#include "io/descriptors.h"

#include <sys/syscall.h>
#include <unistd.h>

uint16_t gp_descriptors[GP_KNOWN_DESCRIPTORS];
bool gp_counts_io;

static uint64_t highest;

GP_SLOW int gp_learn_descriptor(int fd, bool for_writing)
{
    /* The child of a vfork has our memory, and descriptors of its own. */
    if (fd < 0 || (uint32_t)syscall(SYS_getpid) != gp_shared->header.pid)
        return GP_NO_FILE;
    int file = gp_file_behind(fd, for_writing);
    /* A folder is closed by closedir, and a number that is not open may be given out, unseen. */
    if (fd < GP_KNOWN_DESCRIPTORS && file != GP_NO_FILE) {
        gp_raise_to(&highest, (uint64_t)fd);
        gp_store(&gp_descriptors[fd], (uint16_t)(file + GP_DESCRIPTOR_BIAS));
    }
    return file;
}

void gp_forget_descriptors(unsigned first, unsigned last)
{
    for (uint64_t fd = first; fd <= gp_min(last, gp_load(&highest)); fd++)
        gp_store(&gp_descriptors[fd], 0);
}
