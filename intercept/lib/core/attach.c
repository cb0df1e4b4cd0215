/* Decides whether a process is recorded, and keeps its memory with a collector.
 * In a shell, the constructor looks up a few symbols and nothing else happens.
 * Takes a lock, and waits a bounded time for the collector. Only gp_wake_collector is safe in a
 * signal handler. */
#include "core/attach.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/clock.h"
#include "core/loads.h"
#include "core/output.h"
#include "core/process_role.h"
#include "core/real_libc.h"
#include "core/self.h"
#include "core/signal_stack.h"
#include "core/site.h"
#include "core/source.h"
#include "core/thread.h"

enum { ABORT_WAIT_MS = 2000, MEMFD_CLOEXEC = 1 };
enum mode { UNDECIDED, RECORDING, OFF };

static gp_mutex lock;
static int mode;
static bool constructed;
static uint64_t records_handed_over;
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

void *gp_map_shared(size_t offset, size_t size)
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
        return "raise `ulimit -f` to 65536 or more: the shared memory exceeds it";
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

static const char *connect_to_collector(void)
{
    gp_descriptor_close(&channel);
    const char *problem = gp_channel_open(&channel);
    if (problem)
        return problem;
    /* Replay reads our memory. Under Yama, only a descriptor that we open ourselves can. */
    int fds[] = {memory.fd, open("/proc/self/mem", O_RDONLY | O_CLOEXEC)};
    enum gp_answer answer = gp_channel_ask(&channel, GP_MESSAGE_HELLO, fds, GP_COLLECTOR_WAIT_MS);
    if (fds[1] >= 0)
        close(fds[1]);
    if (answer != GP_GONE)
        return NULL;
    errno = ECONNRESET;
    return "run `gprof-mpi doctor` on this host: the collector did not accept the rank";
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
    gp_self.thread = NULL;
    GP_CALL_SOURCES(forked, mode == UNDECIDED);
    gp_signal_stack_remove();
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
        problem = connect_to_collector();
    if (problem) {
        gp_warn("the program runs without profiling", problem, errno);
        gp_descriptor_close(&memory);
        gp_descriptor_close(&channel);
        return OFF;
    }
    if (first)
        pthread_atfork(NULL, NULL, in_forked_child);
    first = false;
    gp_sites_start();
    GP_CALL_SOURCES(recording_starts);
    return RECORDING;
}

static bool is_wanted(void)
{
    return GP_ASK_SOURCES(wants_recording) || (!constructed && gp_is_users_program());
}

bool gp_is_recording(void)
{
    return gp_load(&mode) == RECORDING;
}

bool gp_attach(void)
{
    bool started = false;
    GP_KEEP_ERRNO;
    if (gp_load(&mode) == UNDECIDED && is_wanted()) {
        gp_lock(&lock);
        started = mode == UNDECIDED;
        if (started)
            gp_store(&mode, GP_ASK_SOURCES(forbids_recording) ? OFF : start_recording());
        gp_unlock(&lock);
    }
    if (!gp_is_recording())
        return false;
    gp_thread_register();
    if (started)
        GP_CALL_SOURCES(recording_started);
    return true;
}

/* The constructors of other libraries run before ours, and some start threads. */
bool gp_attached_early(void)
{
    return constructed ? gp_is_recording() : gp_attach();
}

/* Takes the channel, unless a thread has it: a signal handler may call exit. */
static bool try_lock_channel(void)
{
    return gp_is_recording() && (uint32_t)getpid() == gp_shared->header.pid &&
           !__atomic_exchange_n(&lock, 1, __ATOMIC_ACQUIRE);
}

void gp_wake_collector(void)
{
    gp_channel_post(&channel, GP_MESSAGE_WAKE);
}

enum gp_answer gp_ask_collector(char message, int timeout_ms)
{
    if (!try_lock_channel())
        return GP_NOT_ASKED;
    enum gp_answer answer = gp_channel_ask(&channel, message, NULL, timeout_ms);
    gp_unlock(&lock);
    return answer;
}

static uint64_t records_made(void)
{
    uint64_t sum = 0;
    for (const struct gp_source *const *source = gp_sources; *source; source++)
        sum += (*source)->records_made ? (*source)->records_made() : 0;
    return sum;
}

void gp_hand_over(char message)
{
    GP_KEEP_ERRNO;
    if (!try_lock_channel())
        return;
    records_handed_over = records_made();
    int timeout = message == GP_MESSAGE_ABORT ? ABORT_WAIT_MS : GP_COLLECTOR_WAIT_MS;
    enum gp_answer answer = gp_channel_ask(&channel, message, NULL, timeout);
    /* The records are all still here, so a new collector loses nothing. If the program
     * closed our descriptors instead, the old one goes on watching the process. */
    if (answer == GP_GONE && gp_descriptor_valid(&memory)) {
        const char *problem = connect_to_collector();
        if (problem)
            gp_warn("the collector died and the result ends at its last checkpoint", problem,
                    errno);
        else
            answer = gp_channel_ask(&channel, message, NULL, timeout);
        if (answer == GP_ANSWERED)
            gp_print("the collector of rank %d had died; a new one has its records",
                     gp_shared->header.rank);
    }
    if (answer == GP_SILENT && message != GP_MESSAGE_ABORT)
        gp_print("the collector has not finished writing after %d s; the result may be complete "
                 "only later. Is the output folder's file system slow?",
                 timeout / 1000);
    gp_unlock(&lock);
}

__attribute__((constructor)) static void on_load(void)
{
    gp_libc_resolve();
    gp_note_closed_streams();
    GP_CALL_SOURCES(library_loaded);
    gp_watch_loads();
    gp_attach();
    constructed = true;
}

__attribute__((destructor)) static void on_unload(void)
{
    if (!gp_is_recording())
        return;
    gp_shared->header.exited = true;
    uint32_t state = gp_load(&gp_shared->header.state);
    uint64_t new_records = records_made() - records_handed_over;
    if (state == GP_STATE_RUNNING || (state == GP_STATE_LOADED && new_records) ||
        (state == GP_STATE_FINALIZED && new_records >= GP_LATE_SAMPLES))
        gp_hand_over(GP_MESSAGE_DONE);
}
