/* A thread's first and last moments. May allocate, and reads /proc. */
#include "thread.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "sample.h"
#include "self.h"

static pthread_key_t key;
static bool have_key;

/* Once there are many records, that of a thread that left no trace is used again. */
enum { ALWAYS_KEPT = 64 };
static bool spare[GP_MAX_THREADS];

/* Returns the number that follows a label and then a separator in a file of this thread, or -1. */
static int64_t proc_number(const char *file, const char *label, char separator)
{
    char text[1024];
    (void)snprintf(text, sizeof text, "/proc/self/task/%u/%s", gp_self.thread->tid, file);
    /* Raw calls, because libc's are cancellation points. */
    long fd = syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    long length = syscall(SYS_read, fd, text, sizeof text - 1);
    syscall(SYS_close, fd);
    text[length > 0 ? length : 0] = 0;
    const char *at = strstr(text, label);
    at = at ? strchr(at, separator) : NULL;
    return at ? strtoll(at + 1, NULL, 10) : -1;
}

/* The collector reads these facts of live threads from /proc, which forgets the others. */
static void note_usage(struct gp_usage *u)
{
    struct rusage r = {0};
    getrusage(RUSAGE_THREAD, &r);
    u->cpu_nanos = gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    u->minor_faults = (uint64_t)r.ru_minflt;
    u->major_faults = (uint64_t)r.ru_majflt;
    u->voluntary_switches = (uint64_t)r.ru_nvcsw;
    u->involuntary_switches = (uint64_t)r.ru_nivcsw;
    u->migrations = proc_number("sched", "\nse.nr_migrations", ':');
    u->queued_nanos = proc_number("schedstat", "", ' ');
    syscall(SYS_sched_getaffinity, 0, sizeof u->allowed, u->allowed);
}

static void thread_ends(void *unused)
{
    GP_KEEP_ERRNO;
    (void)unused;
    if (!gp_self.thread) /* in a forked child */
        return;
    gp_sampler_stop();
    if (gp_self.thread == &gp_self.overflow)
        return;
    note_usage(&gp_self.thread->usage);
    gp_store(&gp_self.thread->ended, true);
    if (gp_self.id >= ALWAYS_KEPT && !gp_self.sampled && !gp_self.ticks) {
        gp_self.thread = NULL;
        gp_store(&spare[gp_self.id], true);
    }
}

static uint32_t take_record(void)
{
    uint32_t count = gp_load(&gp_shared->header.threads);
    for (uint32_t id = ALWAYS_KEPT; id < count; id++)
        if (gp_load(&spare[id]) && __atomic_exchange_n(&spare[id], false, __ATOMIC_ACQUIRE)) {
            gp_store(&gp_shared->threads[id].ended, false);
            return id;
        }
    while (count < GP_MAX_THREADS && !gp_swap_if(&gp_shared->header.threads, &count, count + 1))
        ;
    return count;
}

static void create_key(void)
{
    have_key = pthread_key_create(&key, thread_ends) == 0;
}

void gp_thread_register(bool helper)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (gp_self.thread)
        return;
    GP_KEEP_ERRNO;
    uint32_t id = take_record();
    bool listed = id < GP_MAX_THREADS - 1;
    gp_self.id = listed ? (uint16_t)id : GP_MAX_THREADS - 1;
    gp_self.thread = listed ? &gp_shared->threads[id] : &gp_self.overflow;
    gp_self.thread->tid = (uint32_t)syscall(SYS_gettid);
    gp_self.thread->helper = helper;
    pthread_once(&once, create_key);
    if (have_key && pthread_setspecific(key, &key) == 0)
        gp_sampler_start();
}
