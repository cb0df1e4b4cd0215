/* Has signal handlers that depend on the stack on which they run. */
#include <limits.h>
#include <setjmp.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "stacks.h"

/* What siglongjmp stands for under _FORTIFY_SOURCE. */
void __longjmp_chk(sigjmp_buf target, int value);

static char *install_signal_stack(int flags)
{
    char *memory = guarded(BELOW + STACK);
    stack_t stack = {.ss_sp = lowest = memory + BELOW, .ss_size = STACK, .ss_flags = flags};
    REQUIRE(sigaltstack(&stack, NULL) == 0);
    return memory;
}

static int signal_stack_flags(void)
{
    stack_t stack;
    sigaltstack(NULL, &stack);
    return stack.ss_flags;
}

static void raise_first(void)
{
    REQUIRE(raise(SIGUSR1) == 0);
}

static long handler_depth;

static void spin_in_handler(int number)
{
    REQUIRE(number == SIGUSR1 && signal_stack_flags() == SS_ONSTACK);
    handler_depth = lowest + STACK - (char *)__builtin_frame_address(0);
    spin_at_the_edge();
}

SCENE(full_signal_stack)
{
    char *memory = install_signal_stack(0);
    handle(SIGUSR1, spin_in_handler, SA_ONSTACK);
    repeat(raise_first);
    printf("the handler starts %ld bytes down\n", handler_depth);
    print_guard(memory);
}

/* Without a handler that uses it, the memory is the program's to use. */
SCENE(unused_signal_stack)
{
    char *memory = install_signal_stack(0);
    repeat(spin);
    printf("%zu bytes are intact\n", untouched(memory, BELOW + STACK));
}

static sigjmp_buf recovery;

static void recover(int number)
{
    char *here = __builtin_frame_address(0);
    REQUIRE(here > lowest && here < lowest + STACK);
    spin();
    siglongjmp(recovery, number);
}

static int descend(int depth)
{
    volatile char room[1024] = {(char)depth};
    return depth == INT_MAX ? 0 : descend(depth + 1) + room[0];
}

static void overflow_once(void)
{
    if (!sigsetjmp(recovery, 1))
        descend(0);
}

static void *overflow_often(void *unused)
{
    install_signal_stack(0);
    repeat(overflow_once);
    return unused;
}

SCENE(recover_from_overflows)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN + STACK);
    handle(SIGSEGV, recover, SA_ONSTACK);
    run_thread(&attributes, overflow_often);
}

static void note_second(int number)
{
    char *here = __builtin_frame_address(0);
    REQUIRE(number == SIGUSR2 && here > lowest && lowest + STACK - here > handler_depth);
    spin();
}

static void raise_second(int number)
{
    handler_depth = lowest + STACK - (char *)__builtin_frame_address(0);
    REQUIRE(number == SIGUSR1 && raise(SIGUSR2) == 0);
}

SCENE(nested_handlers)
{
    install_signal_stack(0);
    handle(SIGUSR1, raise_second, SA_ONSTACK);
    handle(SIGUSR2, note_second, SA_ONSTACK);
    repeat(raise_first);
}

static void spin_while_disarmed(int number)
{
    REQUIRE(number == SIGUSR1 && signal_stack_flags() == SS_DISABLE);
    spin_at_the_edge();
}

SCENE(disarming_signal_stack)
{
    const int ss_autodisarm = INT_MIN;
    char *memory = install_signal_stack(ss_autodisarm);
    handle(SIGUSR1, spin_while_disarmed, SA_ONSTACK);
    repeat(raise_first);
    print_guard(memory);
}

static void use_a_megabyte(int number)
{
    volatile char room[1 << 20];
    for (size_t i = sizeof room; i > 0; i -= 1024)
        room[i - 1] = (char)number;
    spin();
    room[0] = 0;
}

/* SA_ONSTACK means nothing without a signal stack. Python sets it on every handler. */
SCENE(large_handler_without_signal_stack)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    handle(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    repeat(raise_first);
}

/* A runtime that makes its own system calls turns the signal stack off. Only the next sample shows
 * that, so this gives it room. */
SCENE(signal_stack_by_system_call)
{
    REQUIRE(syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    repeat(spin);
    run_coroutine_above_data();
}

static void jump_out(int number)
{
    spin();
    __longjmp_chk(recovery, number);
}

static void raise_and_jump(void)
{
    if (!sigsetjmp(recovery, 1))
        raise_first();
}

/* A fortified longjmp may lead down the stack only from the signal stack. */
SCENE(fortified_longjmp)
{
    char stack[STACK];
    REQUIRE(sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL) == 0);
    handle(SIGUSR1, jump_out, SA_ONSTACK);
    repeat(raise_and_jump);
    sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL);
}

static void note_depth(int number)
{
    char *here = __builtin_frame_address(0);
    printf("signal %d runs %ld bytes down\n", number, (long)(lowest + STACK - here));
}

/* The kernel stacks all their frames before any handler runs. */
SCENE(signals_together)
{
    const int numbers[] = {SIGUSR1, SIGUSR2, SIGWINCH};
    sigset_t all, old;
    install_signal_stack(0);
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &old);
    for (int i = 0; i < 3; i++) {
        handle(numbers[i], note_depth, i == 1 ? 0 : SA_ONSTACK);
        REQUIRE(raise(numbers[i]) == 0);
    }
    sigprocmask(SIG_SETMASK, &old, NULL);
    repeat(spin);
}

static ucontext_t scheduler, task;

/* NOLINTBEGIN(bugprone-signal-handler): libraries of user-level threads do this. */
static void yield(int number)
{
    volatile int kept = number;
    swapcontext(&task, &scheduler);
    REQUIRE(kept == SIGUSR1);
}
/* NOLINTEND(bugprone-signal-handler) */

/* Runs a task until a handler has switched away from it, as preemptive user-level threads do. */
static void *start_task(void *unused)
{
    getcontext(&task);
    task.uc_stack = (stack_t){.ss_sp = guarded(STACK), .ss_size = STACK};
    task.uc_link = &scheduler;
    makecontext(&task, raise_first, 0);
    swapcontext(&scheduler, &task);
    return unused;
}

SCENE(handler_switches_context)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    handle(SIGUSR1, yield, SA_ONSTACK);
    start_task(NULL);
    repeat(spin);
    swapcontext(&scheduler, &task);
}

/* The handler returns in another thread than the one in which it began, and that has ended. */
SCENE(handler_changes_thread)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    REQUIRE(signal(SIGUSR1, yield) != SIG_ERR);
    run_thread(NULL, start_task);
    swapcontext(&scheduler, &task);
    repeat(spin);
}
