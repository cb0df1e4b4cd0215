/* Tells a loop that only polls, and so waits, from work with polls in it. The
 * poll that ends such a loop stands for all of it. Takes no lock, and makes
 * system calls at most once a millisecond. */
#include "mpi/polls.h"

#include "mpi/activity.h"

/* For each poll of a waiting loop: the CPU time outside MPI if it spins or if it
 * also sleeps, and the longest sleep. In nanoseconds. A loop that sleeps for three
 * quarters of its time may take longer to wake. */
enum { SPIN = 2000, YIELD = 5000, WAKE = 50000, MAX_SLEEP = 25000000 };

static void note(struct gp_poll *p, const struct gp_call *c)
{
    *p = (struct gp_poll){c->start, c->before, gp_self.streak.polls, gp_self.reading.off_cpu,
                          gp_self.reading.sleeps};
}

/* Whether the thread has done nothing but poll from the last judged poll up to this call. */
static bool only_polled(const struct gp_call *c)
{
    const struct gp_streak *s = &gp_self.streak;
    uint64_t all = gp_sub_or_zero(c->start, s->judged.at);
    uint64_t outside = gp_sub_or_zero(all, c->before - s->judged.inside);
    uint64_t polls = s->polls - s->judged.polls;
    if (outside <= gp_ticks_in(SPIN * polls))
        return true;
    if (all <= gp_activity.long_ticks) /* too short to ask the kernel: it is as the loop was */
        return s->judged.polls > 0;
    gp_read_cpu_time(c->start + c->ticks);
    uint64_t cpu =
        gp_min(outside, gp_sub_or_zero(all, gp_self.reading.off_cpu - s->judged.off_cpu));
    if (gp_self.reading.sleeps == s->judged.sleeps)
        return cpu <= gp_ticks_in(YIELD * polls);
    return (cpu <= gp_ticks_in(WAKE * polls) || cpu <= outside / 4) &&
           outside <= gp_ticks_in(MAX_SLEEP * polls);
}

static GP_SLOW void classify_streak(const struct gp_call *c)
{
    struct gp_streak *s = &gp_self.streak;
    if (!s->polls || !only_polled(c)) {
        s->polls = 0;
        note(&s->first, c);
    }
    note(&s->judged, c);
}

static bool is_working_site(uintptr_t site)
{
    for (size_t i = 0; i < GP_LENGTH(gp_self.streak.working); i++)
        if (gp_self.streak.working[i] == site)
            return true;
    return false;
}

static bool polled_lately(uintptr_t site)
{
    return site == gp_self.streak.sites[0] || site == gp_self.streak.sites[1];
}

GP_SLOW void gp_end_streak(const struct gp_call *c)
{
    struct gp_streak *s = &gp_self.streak;
    if (c->found && !polled_lately(c->key.site))
        return;
    if (c->found) {
        gp_add(&gp_activity.between, c->between);
    } else if (s->polls > 1 && !is_working_site(s->sites[0])) {
        memmove(s->working + 1, s->working, sizeof s->working - sizeof s->working[0]);
        s->working[0] = s->sites[0];
    }
    s->polls = 0;
}

static GP_SLOW void absorb_streak(struct gp_call *c)
{
    const struct gp_poll *first = &gp_self.streak.first;
    if (!polled_lately(c->key.site) || is_working_site(c->key.site) || !only_polled(c))
        return;
    c->lead = gp_sub_or_zero(c->start, first->at);
    c->between = gp_sub_or_zero(c->lead, c->before - first->inside);
}

void gp_polled(struct gp_call *c, int found)
{
    struct gp_streak *s = &gp_self.streak;
    if (found) {
        c->found = true;
        c->lead = c->between = 0;
        if (s->polls > 1)
            absorb_streak(c);
        return;
    }
    if (unlikely(!s->polls || c->start - s->judged.at > gp_activity.long_ticks))
        classify_streak(c);
    if (unlikely(s->sites[0] != c->key.site)) {
        s->sites[1] = s->sites[0];
        s->sites[0] = c->key.site;
    }
    s->polls++;
}
