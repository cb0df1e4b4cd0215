/* Gives each thread a timer that runs on its own CPU time. Such a timer needs no
 * privilege, and does not fire while the thread is blocked in a system call.
 *
 * The handler makes system calls and copies memory, and nothing else. It sets
 * the timer again each time, so a handler that replaces it behind our back gets
 * one signal at most. Starting and stopping a thread's sampler takes a lock. */
#include "sample.h"

#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "attach.h"
#include "libc.h"
#include "pair.h"
#include "self.h"

enum { NANOS = 1000000000 };

/* A signal frame takes up to 12 KiB of the thread's stack. */
static const size_t smallest_stack = 64 << 10;
/* An unlimited stack reaches down to the heap, whose later growth is no part of it. */
static const size_t largest_stack = (size_t)16 << 30;

sighandler_t gp_pretended;

static gp_mutex lock;
static bool owns_signal;
static uint64_t period_nanos, samples_taken;
static struct gp_sampler samplers[GP_MAX_RINGS];

/* Raw system calls throughout: sanitizers intercept libc's, and old glibc keeps timers in librt. */
uint64_t gp_clock_nanos(clockid_t clock)
{
    struct timespec t = {0};
    syscall(SYS_clock_gettime, clock, &t);
    return (uint64_t)t.tv_sec * NANOS + (uint64_t)t.tv_nsec;
}

void gp_set_timer(const struct gp_sampler *s, uint64_t nanos)
{
    struct itimerspec when = {.it_value = {(time_t)(nanos / NANOS), (long)(nanos % NANOS)}};
    syscall(SYS_timer_settime, s->timer, TIMER_ABSTIME, &when, NULL);
}

/* Each period gets one sample, at a random moment, so that a periodic program is not
 * always caught in the same place. */
static void schedule(struct gp_sampler *s, uint64_t now)
{
    enum { SOON = 100000 };
    s->period_start += period_nanos;
    if (s->period_start + 2 * period_nanos < now)
        s->period_start = now;
    uint64_t due = s->period_start + gp_mix(now, 0) % period_nanos;
    gp_set_timer(s, due > now + SOON ? due : now + SOON);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct gp_sampler *s = gp_self.sampler;
    (void)number;
    if (!s)
        return;
    GP_KEEP_ERRNO;
    uint64_t entered = gp_clock_nanos(CLOCK_MONOTONIC);
    bool timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == s;
    if (s->pairing.begun && gp_pair_end(s, context, timer ? NULL : info, entered)) {
        if (timer && gp_load(&owns_signal))
            schedule(s, gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID));
        return;
    }
    if (!timer)
        return;
    /* Timers fire on the kernel's tick, so a sample weighs the time that really passed. */
    uint64_t now = gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    uint64_t weight = s->first ? period_nanos : now - s->last_nanos;
    bool computing = gp_capture(s, context, weight);
    s->first = false;
    gp_self.sampled = true;
    gp_add(&samples_taken, 1);
    s->last_nanos = now;
    if (!gp_load(&owns_signal))
        return;
    schedule(s, now);
    /* By the CPU clock, which stands still if waking the collector has cost us the core. */
    gp_add(&gp_shared->header.handler_nanos, gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID) - now);
    if (computing)
        gp_pair_consider(s, context, weight, entered);
}

/* Blocks or unblocks our signal in this thread, and says whether it was blocked. */
static bool mask_signal(int how)
{
    sigset_t ours, old;
    sigemptyset(&ours);
    sigaddset(&ours, GP_SIGNAL);
    gp_sigmask(how, &ours, &old);
    return sigismember(&old, GP_SIGNAL);
}

/* Gives this thread the mask that the program asked for. */
static void stop_pretending(void)
{
    if (gp_self.blocks_signal)
        mask_signal(SIG_BLOCK);
    gp_self.blocks_signal = false;
}

static long configured_rate(void)
{
    const char *text = getenv("GPROF_MPI_SAMPLE_RATE");
    char *end = NULL;
    long rate = text && *text ? strtol(text, &end, 10) : GP_DEFAULT_RATE;
    if ((end && *end) || rate < 0 || rate > GP_MAX_RATE) {
        gp_complain("sampling at the default rate", "GPROF_MPI_SAMPLE_RATE must be 0 to 1000",
                    EINVAL);
        return GP_DEFAULT_RATE;
    }
    return rate;
}

void gp_sampling_start(void)
{
    long rate = configured_rate();
    if (!rate)
        return;
    gp_shared->header.rate = (uint32_t)rate;
    period_nanos = NANOS / (uint64_t)rate;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    struct sigaction old = {0};
    sigfillset(&action.sa_mask);
    if (gp_sigaction(GP_SIGNAL, NULL, &old) == 0 &&
        (old.sa_handler == SIG_DFL || old.sa_handler == SIG_IGN) &&
        gp_sigaction(GP_SIGNAL, &action, NULL) == 0)
        gp_store(&owns_signal, true);
    else
        gp_count_loss(GP_LOST_SIGNAL);
    gp_pretended = old.sa_handler;
}

bool gp_sampling_owns_signal(void)
{
    return gp_load(&owns_signal);
}

void gp_sampling_yield(void)
{
    GP_KEEP_ERRNO;
    if ((uint32_t)getpid() != gp_shared->header.pid) /* a vfork child shares our memory */
        return;
    gp_store(&owns_signal, false);
    gp_count_loss(GP_LOST_SIGNAL);
    for (uint32_t i = 0; i < gp_load(&gp_shared->header.rings); i++)
        if (gp_load(&samplers[i].ticking)) {
            gp_set_timer(&samplers[i], 0);
            gp_pair_silence(&samplers[i]);
        }
    /* Ignoring a signal discards any that is pending. */
    gp_sigaction(GP_SIGNAL, &(struct sigaction){.sa_handler = SIG_IGN}, NULL);
    gp_sigaction(GP_SIGNAL, &(struct sigaction){.sa_handler = gp_pretended}, NULL);
    stop_pretending();
}

void gp_sampling_forget(void)
{
    if (owns_signal)
        gp_sigaction(GP_SIGNAL, &(struct sigaction){.sa_handler = gp_pretended}, NULL);
    stop_pretending();
    for (size_t i = 0; i < GP_MAX_RINGS && samplers[i].ring; i++)
        gp_pair_forget(&samplers[i]);
    owns_signal = false;
    lock = 0;
    samples_taken = 0;
    gp_self.sampler = NULL;
}

uint64_t gp_samples_taken(void)
{
    return gp_load(&samples_taken);
}

bool gp_samples_unread(void)
{
    for (uint32_t i = 0; i < gp_load(&gp_shared->header.rings); i++)
        if (gp_load(&gp_shared->rings[i].head) != gp_load(&gp_shared->rings[i].tail))
            return true;
    return false;
}

static struct gp_sampler *take_sampler(void)
{
    gp_lock(&lock);
    uint32_t i = 0, count = gp_shared->header.rings;
    while (i < count && gp_load(&samplers[i].taken))
        i++;
    if (i == count && i < GP_MAX_RINGS) {
        char *buffer = gp_share_more(GP_RINGS_OFFSET + (size_t)i * GP_RING_SIZE, GP_RING_SIZE);
        samplers[i] = (struct gp_sampler){.ring = &gp_shared->rings[i], .buffer = buffer};
        if (buffer)
            gp_store(&gp_shared->header.rings, ++count);
    }
    if (i < count)
        samplers[i].taken = true;
    gp_unlock(&lock);
    return i < count ? &samplers[i] : NULL;
}

static bool find_stack(struct gp_sampler *s)
{
    pthread_attr_t attributes;
    void *low = NULL;
    size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return false;
    pthread_attr_getstack(&attributes, &low, &size);
    pthread_attr_destroy(&attributes);
    s->stack_high = (uintptr_t)low + size;
    s->stack_low = s->stack_high - (size < largest_stack ? size : largest_stack);
    /* Above a new thread's first frames lies its thread-local storage, which can be large. */
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (gp_self.starting && s->stack_high - here > 2 * GP_WINDOW_SIZE)
        s->stack_high = (here + 2 * GP_WINDOW_SIZE) & -sizeof(uintptr_t);
    return here - s->stack_low >= smallest_stack - 2 * GP_WINDOW_SIZE;
}

void gp_sampler_start(void)
{
    struct gp_sampler *s = gp_load(&owns_signal) ? take_sampler() : NULL;
    if (!s)
        return;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = GP_SIGNAL};
    event.sigev_value.sival_ptr = s;
    event._sigev_un._tid = (pid_t)gp_self.thread->tid;
    if (!find_stack(s) ||
        syscall(SYS_timer_create, CLOCK_THREAD_CPUTIME_ID, &event, &s->timer) != 0) {
        gp_store(&s->taken, false);
        return;
    }
    gp_self.blocks_signal |= mask_signal(SIG_UNBLOCK);
    gp_pair_prepare(s);

    s->last_nanos = gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    /* A new thread's first sample may come at once, and stands for a whole period. On
     * average that makes up for its unsampled end, however short its life. */
    s->first = gp_self.starting;
    s->period_start = s->last_nanos - (s->first ? period_nanos : period_nanos / 2);
    gp_store(&s->ticking, true);
    gp_store(&gp_self.sampler, s);
    schedule(s, s->last_nanos);
    if (gp_load(&gp_shared->header.announce))
        gp_wake_collector();
}

void gp_sampler_stop(void)
{
    struct gp_sampler *s = gp_self.sampler;
    if (!s)
        return;
    gp_store(&gp_self.sampler, NULL);
    gp_store(&s->ticking, false);
    syscall(SYS_timer_delete, s->timer);
    gp_pair_silence(s);
    gp_pair_forget(s);
    gp_store(&s->taken, false);
}
