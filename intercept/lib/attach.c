/* Decides whether a process is recorded, and keeps its memory with a collector.
 * In a shell, the constructor looks up a few symbols and nothing else happens.
 * Takes a lock. */
#include "attach.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bind.h"
#include "channel.h"
#include "clock.h"
#include "gpu.h"
#include "libc.h"
#include "redirect.h"
#include "sample.h"
#include "self.h"
#include "site.h"
#include "table.h"
#include "thread.h"

enum { WAIT_MS = 10000, ABORT_WAIT_MS = 2000, DRAIN_WAIT_MS = 1000, MEMFD_CLOEXEC = 1 };
enum mode { UNDECIDED, RECORDING, OFF };

struct gp_segment *gp_shared;

static gp_mutex lock;
static int mode;
static bool constructed;
static uint64_t samples_handed_over, others_handed_over;
static struct gp_descriptor memory = {.fd = -1}, channel = {.fd = -1};

/* AddressSanitizer otherwise refuses to start when anything is preloaded. */
GP_EXPORT const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* Growing a file beyond the limit would raise SIGXFSZ. */
static bool file_may_reach(size_t size)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur >= size;
}

void *gp_share_more(size_t offset, size_t size)
{
    if (!gp_descriptor_valid(&memory) || !file_may_reach(offset + size) ||
        ftruncate(memory.fd, (off_t)(offset + size)) != 0)
        return NULL;
    void *p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, (off_t)offset);
    return p == MAP_FAILED ? NULL : p;
}

/* A memfd leaves nothing behind and, unlike a file in /dev/shm, cannot raise SIGBUS when full. */
static const char *create_segment(void)
{
    if (!file_may_reach(sizeof *gp_shared)) {
        errno = EFBIG;
        return "raise `ulimit -f` to 32768 or more: the shared memory exceeds it";
    }
    void *p = MAP_FAILED;
    if (gp_descriptor_take(&memory, (int)syscall(SYS_memfd_create, "gprof-mpi", MEMFD_CLOEXEC)) &&
        ftruncate(memory.fd, sizeof *gp_shared) == 0)
        p = mmap(NULL, sizeof *gp_shared, PROT_READ | PROT_WRITE, MAP_SHARED, memory.fd, 0);
    if (p == MAP_FAILED)
        return "check `ulimit -a`: cannot create shared memory";
    gp_shared = p;
    gp_clock_start(&gp_shared->header);
    gp_shared->header.pid = (uint32_t)getpid();
    gp_shared->header.magic = GP_MAGIC;
    return NULL;
}

static const char *meet_collector(void)
{
    gp_descriptor_close(&channel);
    const char *problem = gp_channel_open(&channel);
    if (problem)
        return problem;
    /* Replay reads our memory. Under Yama, only a descriptor that we open ourselves can. */
    int fds[] = {memory.fd, open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
    enum gp_answer answer = gp_channel_ask(&channel, GP_MESSAGE_HELLO, fds, WAIT_MS);
    if (fds[1] >= 0)
        close(fds[1]);
    if (answer != GP_GONE)
        return NULL;
    errno = ECONNRESET;
    return "run `gprof-mpi doctor` on this host: the collector did not accept the rank";
}

/* A fault that hits one rank of a node usually hits all; one of them reports it. */
void gp_complain(const char *what, const char *problem, int error)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "SLURM_LOCALID"};
    const char *local_rank = NULL;
    for (size_t i = 0; i < GP_LENGTH(names) && !local_rank; i++)
        local_rank = getenv(names[i]);
    if (!local_rank || !strcmp(local_rank, "0"))
        gp_tell("%s; %s (%s)", what, problem, strerror(error));
}

/* A child must neither write to its parent's records nor keep its channel open.
 * If MPI is not initialised yet, the child may become the rank. */
static void in_forked_child(void)
{
    lock = 0;
    if (mode != RECORDING)
        return;
    GP_KEEP_ERRNO;
    mode = gp_load(&gp_shared->header.state) == GP_STATE_LOADED ? UNDECIDED : OFF;
    if (mode == UNDECIDED)
        gp_table_reset();
    gp_self.thread = NULL;
    gp_sampling_forget();
    /* Not unmapped: the fork may come from a callback, inside a wrapper. */
    if (mmap(gp_shared, sizeof *gp_shared, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) == MAP_FAILED)
        mode = OFF;
    gp_descriptor_close(&memory);
    gp_descriptor_close(&channel);
}

static enum mode start_recording(void)
{
    static bool first = true;
    const char *problem = create_segment();
    if (!problem)
        problem = meet_collector();
    if (problem) {
        gp_complain("the program runs without profiling", problem, errno);
        gp_descriptor_close(&memory);
        gp_descriptor_close(&channel);
        return OFF;
    }
    if (first)
        pthread_atfork(NULL, NULL, in_forked_child);
    first = false;
    gp_sites_start();
    gp_sampling_start();
    return RECORDING;
}

bool gp_attach(void)
{
    bool started = false;
    GP_KEEP_ERRNO;
    bool has_mpi = gp_first_library() != NULL;
    if (gp_load(&mode) == UNDECIDED && (has_mpi || (!constructed && gp_is_users_program()))) {
        gp_lock(&lock);
        if ((started = mode == UNDECIDED))
            gp_store(&mode, gp_gpu_only_injected() ? OFF : start_recording());
        gp_unlock(&lock);
    }
    if (gp_load(&mode) != RECORDING)
        return false;
    if (gp_redirect_failed())
        gp_count_loss(GP_LOST_SYMBOLS);
    gp_thread_register();
    if (started)
        gp_gpu_invite();
    return true;
}

/* The constructors of other libraries run before ours, and some start threads. */
bool gp_attached_early(void)
{
    return constructed ? gp_load(&mode) == RECORDING : gp_attach();
}

/* Takes the channel, unless a thread has it: a signal handler may call exit. */
static bool take_channel(void)
{
    return gp_load(&mode) == RECORDING && (uint32_t)getpid() == gp_shared->header.pid &&
           !__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE);
}

void gp_wake_collector(void)
{
    gp_channel_post(&channel, GP_MESSAGE_WAKE);
}

void gp_ask_drain(void)
{
    static bool unanswered; /* a collector that hangs must not slow every dlclose */
    if (unanswered || !take_channel())
        return;
    unanswered = gp_channel_ask(&channel, GP_MESSAGE_DRAIN, NULL, DRAIN_WAIT_MS) != GP_ANSWERED;
    gp_unlock(&lock);
}

void gp_ask_about_gpu(void)
{
    for (int tries = 0; tries < WAIT_MS && gp_load(&mode) == RECORDING; tries++, usleep(1000))
        if (take_channel()) {
            gp_channel_ask(&channel, GP_MESSAGE_GPU, NULL, WAIT_MS);
            gp_unlock(&lock);
            return;
        }
}

/* What can still come after finalize, besides samples. */
static uint64_t other_records(void)
{
    return gp_shared->gpu.records + gp_load(&gp_shared->header.lost[GP_LOST_CALLS]);
}

void gp_hand_over(char message)
{
    GP_KEEP_ERRNO;
    if (!take_channel())
        return;
    samples_handed_over = gp_samples_taken();
    others_handed_over = other_records();
    int timeout = message == GP_MESSAGE_ABORT ? ABORT_WAIT_MS : WAIT_MS;
    enum gp_answer answer = gp_channel_ask(&channel, message, NULL, timeout);
    /* The records are all still here, so a new collector loses nothing. If the program
     * closed our descriptors instead, the old one goes on watching the process. */
    if (answer == GP_GONE && gp_descriptor_valid(&memory)) {
        const char *problem = meet_collector();
        if (problem)
            gp_complain("the collector died and the result ends at its last checkpoint", problem,
                        errno);
        else if ((answer = gp_channel_ask(&channel, message, NULL, timeout)) == GP_ANSWERED)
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
    gp_libc_resolve();
    if (getenv("GPROF_MPI_TRY_CUPTI")) {
        mode = OFF;
        gp_cupti_try();
    }
    gp_watch_loads();
    gp_attach();
    constructed = true;
}

__attribute__((destructor)) static void exiting(void)
{
    if (gp_load(&mode) != RECORDING)
        return;
    gp_shared->header.exited = true;
    uint32_t state = gp_load(&gp_shared->header.state);
    uint64_t news = gp_samples_taken() - samples_handed_over;
    if (other_records() != others_handed_over)
        news += GP_LATE_SAMPLES;
    if (state == GP_STATE_RUNNING || (state == GP_STATE_LOADED && news) ||
        (state == GP_STATE_FINALIZED && news >= GP_LATE_SAMPLES))
        gp_hand_over(GP_MESSAGE_DONE);
}
