/* Decides whether a process is recorded, and keeps its memory with a collector.
 * In a process without MPI, such as a shell or a launcher, the constructor
 * looks up one symbol and nothing else happens. Takes a lock. */
#include "attach.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bind.h"
#include "channel.h"
#include "self.h"
#include "table.h"

enum { WAIT_MS = 10000, ABORT_WAIT_MS = 2000, MEMFD_CLOEXEC = 1 };
enum mode { UNDECIDED, RECORDING, OFF };

struct gp_segment *gp_shared;
bool gp_use_tsc;

static gp_mutex lock;
static int mode;
static struct gp_descriptor memory = {.fd = -1}, channel = {.fd = -1};

/* AddressSanitizer otherwise refuses to start when anything is preloaded. */
__attribute__((visibility("default"))) const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* The kernel uses the cycle counter only if it is steady and agrees between cores. */
static bool kernel_trusts_tsc(void)
{
    char name[8] = "";
    int fd = open("/sys/devices/system/clocksource/clocksource0/current_clocksource",
                  O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool trusted = read(fd, name, sizeof name - 1) > 0 && !strcmp(name, "tsc\n");
    close(fd);
    return trusted;
}

/* Reads both clocks at one instant: the closest of a few tries, in case of preemption. */
static void set_anchor(struct gp_header *h)
{
    uint64_t closest = UINT64_MAX;
    for (int i = 0; i < 5; i++) {
        uint64_t before = gp_ticks(), nanos = gp_monotonic(), gap = gp_ticks() - before;
        if (gap < closest) {
            closest = gap;
            h->anchor_ticks = before + gap / 2;
            h->anchor_nanos = nanos;
        }
    }
}

/* A memfd leaves nothing behind and, unlike a file in /dev/shm, cannot raise SIGBUS when full. */
static const char *create_segment(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof *gp_shared) {
        errno = EFBIG; /* ftruncate would raise SIGXFSZ */
        return "raise `ulimit -f` to 16384 or more: the shared memory exceeds it";
    }
    void *p = MAP_FAILED;
    if (gp_descriptor_take(&memory, (int)syscall(SYS_memfd_create, "gprof-mpi", MEMFD_CLOEXEC)) &&
        ftruncate(memory.fd, sizeof *gp_shared) == 0)
        p = mmap(NULL, sizeof *gp_shared, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
    if (p == MAP_FAILED)
        return "check `ulimit -a`: cannot create shared memory";
    gp_shared = p;
    gp_use_tsc = kernel_trusts_tsc();
    gp_shared->header.clock = gp_use_tsc ? GP_CLOCK_TSC : GP_CLOCK_MONOTONIC;
    set_anchor(&gp_shared->header);
    gp_shared->header.pid = (uint32_t)getpid();
    gp_shared->header.magic = GP_MAGIC;
    return NULL;
}

static const char *meet_collector(void)
{
    gp_descriptor_close(&channel);
    const char *problem = gp_channel_open(&channel);
    if (!problem && gp_channel_ask(&channel, GP_MESSAGE_HELLO, memory.fd, WAIT_MS) == GP_GONE) {
        errno = ECONNRESET;
        return "run `gprof-mpi doctor` on this host: the collector did not accept the rank";
    }
    return problem;
}

/* A fault that hits one rank of a node usually hits all; one of them reports it. */
static void complain(const char *what, const char *problem)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    const char *local_rank = NULL;
    for (size_t i = 0; i < GP_LENGTH(names) && !local_rank; i++)
        local_rank = getenv(names[i]);
    if (!local_rank || !strcmp(local_rank, "0"))
        gp_tell("%s; %s (%s)", what, problem, strerror(errno));
}

/* A child must neither write to its parent's records nor keep its channel open.
 * If MPI is not initialised yet, the child may become the rank. */
static void in_forked_child(void)
{
    lock = 0;
    if (mode != RECORDING)
        return;
    GP_KEEP_ERRNO;
    mode = gp_shared->header.state == GP_STATE_LOADED ? UNDECIDED : OFF;
    if (mode == UNDECIDED)
        gp_table_reset();
    gp_self.thread = NULL;
    /* Not unmapped: the fork may come from a callback, inside a wrapper. */
    if (mmap(gp_shared, sizeof *gp_shared, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        mode = OFF;
    gp_descriptor_close(&memory);
    gp_descriptor_close(&channel);
}

static enum mode start_recording(void)
{
    static bool redirected, complete;
    const char *problem = create_segment();
    if (!problem)
        problem = meet_collector();
    if (problem) {
        complain("the program runs without profiling", problem);
        gp_descriptor_close(&memory);
        gp_descriptor_close(&channel);
        return OFF;
    }
    if (!redirected) {
        redirected = true;
        complete = gp_redirect_optional();
        pthread_atfork(NULL, NULL, in_forked_child);
    }
    if (!complete)
        gp_count_loss(GP_LOST_SYMBOLS);
    return RECORDING;
}

bool gp_attach(void)
{
    if (gp_load(&mode) == UNDECIDED && gp_bind(GP_SYMBOL(GP_FN_Init, 0))) {
        GP_KEEP_ERRNO;
        gp_lock(&lock);
        if (mode == UNDECIDED)
            gp_store(&mode, start_recording());
        gp_unlock(&lock);
    }
    return gp_load(&mode) == RECORDING;
}

void gp_hand_over(char message)
{
    GP_KEEP_ERRNO;
    /* The lock may be this thread's own, if a signal handler calls exit. */
    if (gp_load(&mode) != RECORDING || (uint32_t)getpid() != gp_shared->header.pid ||
        __atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE))
        return;
    int timeout = message == GP_MESSAGE_ABORT ? ABORT_WAIT_MS : WAIT_MS;
    enum gp_answer answer = gp_channel_ask(&channel, message, -1, timeout);
    /* The records are all still here, so a new collector loses nothing. If the program
     * closed our descriptors instead, the old one goes on watching the process. */
    if (answer == GP_GONE && gp_descriptor_valid(&memory)) {
        const char *problem = meet_collector();
        if (problem)
            complain("the collector died and the result ends at its last checkpoint", problem);
        else if ((answer = gp_channel_ask(&channel, message, -1, timeout)) == GP_ANSWERED)
            gp_tell("the collector of rank %d had died; a new one has its records",
                    gp_shared->header.rank);
    }
    if (answer == GP_SILENT && message != GP_MESSAGE_ABORT)
        gp_tell("the collector has not finished writing after %d s; the result may be complete "
                "only later. Is the output folder's file system slow?",
                timeout / 1000);
    gp_unlock(&lock);
}

__attribute__((constructor)) static void loaded(void)
{
    gp_attach();
}

__attribute__((destructor)) static void exiting(void)
{
    if (gp_load(&mode) == RECORDING && gp_load(&gp_shared->header.state) == GP_STATE_RUNNING)
        gp_hand_over(GP_MESSAGE_DONE);
}
