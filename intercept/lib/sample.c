/* Gives each thread a timer that runs on its own CPU time. Such a timer needs no
 * privilege, and does not fire while the thread is blocked in a system call.
 *
 * The handler runs on a stack of its own. It makes system calls and copies memory, and nothing
 * else. Starting a thread's sampler takes a lock. */
#include "sample.h"

#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "attach.h"
#include "handlers.h"
#include "libc.h"
#include "pair.h"
#include "reserved_signal.h"
#include "self.h"
#include "signal_stack.h"
#include "system.h"

enum { NANOS = 1000000000 };

static gp_mutex lock;
static uint64_t period_nanos, samples_taken;
static clockid_t timer_clock;
static struct gp_sampler samplers[GP_MAX_RINGS];

void gp_set_timer(const struct gp_sampler *s, uint64_t nanos)
{
    struct itimerspec when = {.it_value = {(time_t)(nanos / NANOS), (long)(nanos % NANOS)}};
    syscall(SYS_timer_settime, s->timer, 0, &when, NULL);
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
    gp_set_timer(s, gp_most(gp_excess(due, now), SOON));
}

static void on_signal(int number, siginfo_t *info, void *context);

/* Gives the thread a timer for the signal that we can use now, in place of any that it has. Says
 * whether it has made one. */
static bool renew_timer(struct gp_sampler *s)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID};
    event.sigev_signo = gp_claim_signal(on_signal);
    event.sigev_value.sival_ptr = s;
    event._sigev_un._tid = (pid_t)gp_self.thread->tid;
    int timer = 0;
    if (!event.sigev_signo || event.sigev_signo == s->signal ||
        syscall(SYS_timer_create, timer_clock, &event, &timer) != 0)
        return false;
    if (s->signal)
        syscall(SYS_timer_delete, s->timer);
    s->timer = timer;
    s->signal = event.sigev_signo;
    gp_pair_follow_signal(s);
    return true;
}

static GP_SLOW void take_sample(struct gp_sampler *s, const void *context, uint64_t entered)
{
    /* Timers fire on the kernel's tick, so a sample weighs the time that really passed. */
    uint64_t now = gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    uint64_t weight = s->first ? period_nanos : now - s->last_nanos;
    bool computing = gp_capture(s, context, weight);
    s->first = false;
    gp_self.sampled = true;
    gp_add(&samples_taken, 1);
    s->last_nanos = now;
    renew_timer(s);
    schedule(s, now);
    /* By the CPU clock, which stands still if waking the collector has cost us the core. */
    gp_add(&gp_shared->header.handler_nanos, gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID) - now);
    if (computing)
        gp_pair_consider(s, context, weight, entered);
}

static void on_signal(int number, siginfo_t *info, void *context)
{
    struct gp_sampler *s = gp_self.sampler;
    if (info->si_code == SI_TKILL) {
        gp_pass_on_signal(number, info, context);
        return;
    }
    if (!s)
        return;
    GP_KEEP_ERRNO;
    uint64_t entered = gp_clock_nanos(CLOCK_MONOTONIC);
    bool timer = info->si_code == SI_TIMER && info->si_value.sival_ptr == s;
    bool done = gp_signal_stack_was_replaced(context) ||
                (s->pairing.begun && gp_pair_end(s, context, timer ? NULL : info, entered));
    if (timer && done)
        schedule(s, gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID));
    else if (timer)
        take_sample(s, context, entered);
}

static long configured_rate(void)
{
    const char *text = getenv("GPROF_MPI_SAMPLE_RATE"), *end = "";
    long rate = text && *text ? gp_number(text, &end) : GP_DEFAULT_RATE;
    if (*end || rate < 0 || rate > GP_MAX_RATE) {
        gp_complain("sampling at the default rate", "GPROF_MPI_SAMPLE_RATE must be 0 to 1000",
                    EINVAL);
        return GP_DEFAULT_RATE;
    }
    return rate;
}

/* Newer kernels send a CPU timer's signal as the thread returns to user mode. Older ones send it
 * from the tick, which may come just as a blocking call begins, and that call would fail with
 * EINTR. There the timer runs on user time, which only a tick in user mode advances. */
static clockid_t choose_clock(void)
{
    enum { THREAD_USER_TIME = -3 };
#ifdef __x86_64__
    enum { FIRST_SAFE = 510 };
#else
    enum { FIRST_SAFE = 517 };
#endif
    struct utsname kernel = {0};
    const char *rest = NULL;
    syscall(SYS_uname, &kernel);
    int64_t major = gp_number(kernel.release, &rest), minor = gp_number(rest + 1, NULL);
    return major * 100 + minor >= FIRST_SAFE ? CLOCK_THREAD_CPUTIME_ID : THREAD_USER_TIME;
}

void gp_sampling_start(void)
{
    long rate = configured_rate();
    if (!rate || gp_under_valgrind())
        return;
    period_nanos = NANOS / (uint64_t)rate;
    timer_clock = choose_clock();
    /* A tool that keeps the handlers itself, as Java's libjsig does, must be given the real ones.
     */
    if (gp_libc_redirect())
        gp_handlers_start();
    gp_store(&gp_shared->header.rate, (uint32_t)rate);
}

void gp_sampling_forget(void)
{
    gp_pair_forget();
    gp_signal_stack_remove();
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
    for (uint32_t i = 0; gp_samples_taken() && i < gp_load(&gp_shared->header.rings); i++)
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

void gp_sampler_start(bool thread_is_new)
{
    struct gp_sampler *s = take_sampler();
    if (!s)
        return;
    s->signal = 0;
    if (!renew_timer(s)) {
        gp_store(&s->taken, false);
        return;
    }
    gp_unblock_signal(s->signal);
    if (gp_self.id == 0)
        gp_pair_prepare(s);

    s->last_nanos = gp_clock_nanos(CLOCK_THREAD_CPUTIME_ID);
    /* A new thread's first sample may come at once, and stands for a whole period. On
     * average that makes up for its unsampled end, however short its life. */
    s->first = thread_is_new;
    s->period_start = s->last_nanos - (s->first ? period_nanos : period_nanos / 2);
    gp_store(&gp_self.sampler, s);
    schedule(s, s->last_nanos);
    if (gp_load(&gp_shared->header.announce))
        gp_wake_collector();
}

void gp_sampler_follow_signal(void)
{
    struct gp_sampler *s = gp_self.sampler;
    GP_KEEP_ERRNO;
    if (!s || s->signal == gp_claim_signal(on_signal))
        return;
    uint64_t mask = gp_block_signals();
    if (renew_timer(s))
        gp_set_timer(s, period_nanos / 2);
    gp_restore_signals(mask);
}

void gp_sampler_stop(void)
{
    struct gp_sampler *s = gp_self.sampler;
    if (!s)
        return;
    gp_store(&gp_self.sampler, NULL);
    syscall(SYS_timer_delete, s->timer);
    gp_pair_stop(s);
    gp_store(&s->taken, false);
}
