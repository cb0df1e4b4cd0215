/* Wraps the functions of libc in which a thread sleeps, or waits for a lock or another process.
 * The wrappers take no lock of their own, and a cancellation unwinds through them. */
#include "state/blocking.h"

#include <gnu/libc-version.h>
#include <pthread.h>

#include "core/system.h"
#include "core/wrap.h"
#include "state/wait.h"

/* None takes more than six words. */
#define BLOCKING_CALLS(X)                                                                          \
    X(sleep, SLEEP)                                                                                \
    X(usleep, SLEEP)                                                                               \
    X(nanosleep, SLEEP)                                                                            \
    X(clock_nanosleep, SLEEP)                                                                      \
    X(thrd_sleep, SLEEP)                                                                           \
    X(pause, SLEEP)                                                                                \
    X(sigsuspend, SLEEP)                                                                           \
    X(sigwait, SLEEP)                                                                              \
    X(sigwaitinfo, SLEEP)                                                                          \
    X(sigtimedwait, SLEEP)                                                                         \
    X(select, SLEEP)                                                                               \
    X(pselect, SLEEP)                                                                              \
    X(poll, SLEEP)                                                                                 \
    X(ppoll, SLEEP)                                                                                \
    X(__poll_chk, SLEEP)                                                                           \
    X(epoll_wait, SLEEP)                                                                           \
    X(epoll_pwait, SLEEP)                                                                          \
    X(wait, AWAIT)                                                                                 \
    X(waitpid, AWAIT)                                                                              \
    X(waitid, AWAIT)                                                                               \
    X(wait4, AWAIT)                                                                                \
    X(system, AWAIT)                                                                               \
    X(recv, AWAIT)                                                                                 \
    X(recvfrom, AWAIT)                                                                             \
    X(recvmsg, AWAIT)                                                                              \
    X(send, AWAIT)                                                                                 \
    X(sendto, AWAIT)                                                                               \
    X(sendmsg, AWAIT)                                                                              \
    X(connect, AWAIT)                                                                              \
    X(flock, AWAIT)                                                                                \
    X(lockf, AWAIT)                                                                                \
    X(lockf64, AWAIT)                                                                              \
    X(accept, AWAIT)                                                                               \
    X(accept4, AWAIT)                                                                              \
    X(pthread_mutex_timedlock, MUTEX)                                                              \
    X(pthread_mutex_clocklock, MUTEX)                                                              \
    X(pthread_rwlock_timedrdlock, MUTEX)                                                           \
    X(pthread_rwlock_timedwrlock, MUTEX)                                                           \
    X(pthread_cond_wait, CONDITION)                                                                \
    X(pthread_cond_timedwait, CONDITION)                                                           \
    X(pthread_cond_clockwait, CONDITION)                                                           \
    X(cnd_wait, CONDITION)                                                                         \
    X(cnd_timedwait, CONDITION)                                                                    \
    X(sem_wait, CONDITION)                                                                         \
    X(sem_timedwait, CONDITION)                                                                    \
    X(sem_clockwait, CONDITION)                                                                    \
    X(pthread_join, JOIN)                                                                          \
    X(pthread_timedjoin_np, JOIN)                                                                  \
    X(thrd_join, JOIN)                                                                             \
    X(pthread_barrier_wait, BARRIER)                                                               \
    X(unlink, IO)                                                                                  \
    X(remove, IO)                                                                                  \
    X(rename, IO)                                                                                  \
    X(mkdir, IO)                                                                                   \
    X(sync, IO)                                                                                    \
    X(syncfs, IO)                                                                                  \
    X(msync, IO)

/* Each lock, the function that tries it, and what that returns if it is taken. */
#define LOCKS(X)                                                                                   \
    X(pthread_mutex_lock, pthread_mutex_trylock, EBUSY)                                            \
    X(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, EBUSY)                                      \
    X(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, EBUSY)                                      \
    X(pthread_spin_lock, pthread_spin_trylock, EBUSY)                                              \
    X(mtx_lock, mtx_trylock, 1)

/* By these a signal's handler leaves the call that it has interrupted. */
#define JUMPS(X) X(longjmp) X(_longjmp) X(siglongjmp) X(__longjmp_chk)

enum { BLOCKING_CALLS(GP_CALL_INDEX) BLOCKING_COUNT };
enum { LOCKS(GP_CALL_INDEX) LOCK_COUNT };
enum { JUMPS(GP_CALL_INDEX) JUMP_COUNT };

static struct gp_replacement calls[BLOCKING_COUNT], locks[LOCK_COUNT], jumps[JUMP_COUNT];
static int (*tries[LOCK_COUNT])(void *);

static GP_NOT_MPI long timed(const struct gp_replacement *call, uint8_t state, GP_WORDS)
{
    gp_word_fn next = (gp_word_fn)call->replaced;
    if (!gp_acts_for_program() || !gp_can_wait(GP_FRAME))
        return next(a0, a1, a2, a3, a4, a5);
    gp_wait_begins(state, GP_FRAME);
    long result = next(a0, a1, a2, a3, a4, a5);
    gp_wait_ends(state, GP_FRAME, call->name);
    return result;
}

#define WRAP_CALL(name, state)                                                                     \
    static GP_NOT_MPI long wrap_##name(GP_WORDS)                                                   \
    {                                                                                              \
        return timed(&calls[CALL_##name], GP_IN_##state, a0, a1, a2, a3, a4, a5);                  \
    }
BLOCKING_CALLS(WRAP_CALL)

/* Trying a robust mutex, or one with a priority protocol, can change it. */
static inline bool can_be_tried(const pthread_mutex_t *mutex)
{
    enum { ROBUST_OR_PRIORITY = 0x70 };
    return !(gp_load_relaxed(mutex->__data.__kind) & ROBUST_OR_PRIORITY);
}

/* A lock that is free needs no clock. */
#define WRAP_LOCK(name, try, taken)                                                                \
    static GP_NOT_MPI int wrap_##name(void *lock)                                                  \
    {                                                                                              \
        if (CALL_##name != CALL_pthread_mutex_lock || likely(can_be_tried(lock))) {                \
            int result = tries[CALL_##name](lock);                                                 \
            if (likely(result != (taken)))                                                         \
                return result;                                                                     \
        }                                                                                          \
        return (int)timed(&locks[CALL_##name], GP_IN_MUTEX, (gp_word)lock, 0, 0, 0, 0, 0);         \
    }
LOCKS(WRAP_LOCK)

#define WRAP_JUMP(name)                                                                            \
    static GP_NOT_MPI void wrap_##name(gp_word target, gp_word value)                              \
    {                                                                                              \
        gp_leave_wait(0);                                                                          \
        ((gp_word_fn)jumps[CALL_##name].replaced)(target, value);                                  \
    }
JUMPS(WRAP_JUMP)

/* In these releases, trying a read-write lock can leave its waiters asleep: glibc's bug 23844. */
static bool tries_of_rwlocks_are_unsafe(void)
{
    const char *version = gnu_get_libc_version();
    int64_t minor = gp_has_prefix(version, "2.") ? gp_parse_number(version + 2, NULL) : 0;
    return minor >= 25 && minor <= 29;
}

static int say_taken(void *lock)
{
    (void)lock;
    return EBUSY;
}

static void prepare_lock(int index, const char *name, const void *ours, const char *try)
{
    if (gp_has_prefix(name, "pthread_rwlock") && tries_of_rwlocks_are_unsafe())
        tries[index] = say_taken;
    else
        tries[index] = gp_first_definition(try, false);
    locks[index] = (struct gp_replacement){.name = name, .ours = ours, .found = !tries[index]};
}

#define PREPARE_CALL(function, state)                                                              \
    calls[CALL_##function] = (struct gp_replacement){.name = #function, .ours = wrap_##function};
#define PREPARE_LOCK(name, try, taken) prepare_lock(CALL_##name, #name, wrap_##name, #try);
#define PREPARE_JUMP(function)                                                                     \
    jumps[CALL_##function] = (struct gp_replacement){.name = #function, .ours = wrap_##function};

void gp_wrap_blocking_calls(void)
{
    if (calls[0].name) /* by the process from which this one was forked */
        return;
    BLOCKING_CALLS(PREPARE_CALL)
    LOCKS(PREPARE_LOCK)
    JUMPS(PREPARE_JUMP)
    gp_wrap_glibc(calls, BLOCKING_COUNT, GP_WRAP_TOOL);
    gp_wrap_glibc(jumps, JUMP_COUNT, GP_WRAP_TOOL);
    /* A tool that watches locks must see the calls that the program makes, and not our tries. */
    gp_wrap_glibc(locks, LOCK_COUNT, GP_LEAVE_TO_TOOL);
}

const void *gp_blocking_call_behind(const void *address, const char **name)
{
    return gp_wrapped_by(calls, BLOCKING_COUNT, address, name)
               ?: gp_wrapped_by(locks, LOCK_COUNT, address, name) ?: gp_wrapped_by(jumps, JUMP_COUNT, address, name);
}
