/* Finds files by their paths. Takes a lock, with signals blocked and only around system calls that
 * are no cancellation points. Allocates nothing. */
#include "io/files.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/system.h"

enum { SLOT_BITS = 13 };
_Static_assert(2 * GP_MAX_FILES <= 1 << SLOT_BITS, "the index stays half empty");

static gp_mutex lock;
static uint16_t slots[1 << SLOT_BITS]; /* an index of the files, or 0 */
static char scratch[2 * PATH_MAX];     /* a coroutine's stack may have no room for a path */

void gp_files_start(void)
{
    static bool used; /* by the process from which this one was forked */
    if (used)
        memset(slots, 0, sizeof slots);
    used = true;
    lock = 0;
    gp_shared->io.count = 1;
}

/* Takes the path in scratch. */
static uint16_t find_or_add(size_t size, bool for_writing)
{
    struct gp_file_section *io = &gp_shared->io;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = gp_hash(hash, (uint8_t)scratch[i]);
    size_t slot = gp_hash_slot(hash, SLOT_BITS);
    for (; slots[slot]; slot = (slot + 1) % GP_LENGTH(slots))
        if (io->files[slots[slot]].hash == hash)
            return slots[slot];
    size_t most = for_writing ? GP_MAX_FILES : GP_MAX_INPUT_FILES;
    if (io->count >= most || io->used + size > GP_FILE_NAME_BYTES / GP_MAX_FILES * most)
        return 0;
    struct gp_file *file = &io->files[io->count];
    memcpy(io->names + io->used, scratch, size);
    file->hash = hash;
    file->name_start = io->used;
    file->name_size = (uint32_t)size;
    gp_store(&io->used, io->used + (uint32_t)size);
    slots[slot] = (uint16_t)io->count;
    gp_store(&io->count, io->count + 1);
    return slots[slot];
}

uint16_t gp_file_named(const char *path, bool for_writing)
{
    GP_KEEP_ERRNO;
    uint64_t mask = gp_block_signals();
    gp_lock(&lock);
    long used = *path == '/' ? 0 : syscall(SYS_getcwd, scratch, PATH_MAX);
    if (used > 0)
        scratch[used - 1] = '/';
    gp_copy_text(scratch + (used > 0 ? used : 0), PATH_MAX, path);
    uint16_t file = find_or_add(strlen(scratch), for_writing);
    gp_unlock(&lock);
    gp_restore_signals(mask);
    return file;
}

/* These have the mode of files, and hold none of the program's data. The last is OpenMP's. */
static bool is_pseudo_file(const char *path)
{
    return gp_has_prefix(path, "/proc/") || gp_has_prefix(path, "/sys/") ||
           gp_has_prefix(path, "/memfd:") || gp_has_prefix(path, "/dev/shm/__KMP_");
}

/* Puts a descriptor's path into scratch, and returns its size or -1. */
static long read_link(int fd)
{
    char link[] = "/proc/self/fd/0123456789", *digit = link + strlen("/proc/self/fd/");
    for (int rest = fd; rest >= 10; rest /= 10)
        digit++;
    for (digit[1] = 0; *digit != '/'; fd /= 10)
        *digit-- = (char)('0' + fd % 10);
    long size = syscall(SYS_readlinkat, AT_FDCWD, link, scratch, PATH_MAX);
    scratch[size > 0 ? size : 0] = 0;
    return size;
}

int gp_file_behind(int fd, bool for_writing)
{
    GP_KEEP_ERRNO;
    struct stat status;
    if (!gp_stat(fd, &status) || S_ISDIR(status.st_mode))
        return GP_NO_FILE;
    if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
        return GP_CHANNEL;
    uint64_t mask = gp_block_signals();
    gp_lock(&lock);
    long size = read_link(fd);
    int file = 0;
    if (size > 0)
        file = is_pseudo_file(scratch) ? GP_PSEUDO_FILE : find_or_add((size_t)size, for_writing);
    gp_unlock(&lock);
    gp_restore_signals(mask);
    return file;
}

struct gp_file_totals gp_files_sum(void)
{
    struct gp_file_totals sum = {0};
    for (uint32_t i = 0; i < gp_min(gp_load(&gp_shared->io.count), GP_MAX_FILES); i++) {
        const struct gp_file *file = gp_file_at((int)i);
        if (gp_load(&file->by_mpi))
            continue;
        sum.calls[GP_FILE_SYNC] += gp_load(&file->syncs);
        sum.ticks[GP_FILE_SYNC] += gp_load(&file->sync_ticks);
        sum.calls[GP_FILE_OPEN] += gp_load(&file->opens);
        sum.ticks[GP_FILE_OPEN] += gp_load(&file->open_ticks);
        for (int direction = GP_FILE_READ; direction <= GP_FILE_WRITE; direction++) {
            const struct gp_transfers *t = &file->transfers[direction];
            sum.bytes += gp_load(&t->bytes);
            for (int class = 0; class < GP_FILE_SIZE_CLASSES; class ++) {
                sum.calls[direction] += gp_load(&t->calls[class]);
                sum.ticks[direction] += gp_load(&t->ticks[class]);
            }
        }
    }
    return sum;
}
