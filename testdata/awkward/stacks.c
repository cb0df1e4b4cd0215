/* Computes on stacks that have no room for a signal. */
#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "awkward.h"

enum { BELOW = 64 << 10, STACK = 64 << 10, LEFT = 256 };

static char *lowest; /* of the stack in use */

/* Spins with only LEFT bytes of that stack to spare. */
__attribute__((noinline)) static void spin_at_the_edge(void)
{
    volatile char *filler = alloca((char *)__builtin_frame_address(0) - lowest - LEFT);
    filler[0] = 0;
    spin();
    filler[0] = 1;
}

static void *repeat_at_the_edge(void *unused)
{
    repeat(spin_at_the_edge);
    return unused;
}

static void coroutine_body(void)
{
    repeat(spin_at_the_edge);
}

static void run_coroutine(char *stack)
{
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = lowest = stack, .ss_size = STACK};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, coroutine_body, 0);
    swapcontext(&caller, &coroutine);
    lowest = NULL;
}

static void print_guard(const char *memory)
{
    printf("%zu of %d bytes below the stack are intact\n", untouched(memory, BELOW), BELOW);
}

static void coroutine_above_data(void)
{
    char *memory = guarded(BELOW + STACK);
    run_coroutine(memory + BELOW);
    print_guard(memory);
}

static void coroutine_above_guard_page(void)
{
    char *memory = guarded(BELOW + STACK);
    mprotect(memory, BELOW, PROT_NONE);
    run_coroutine(memory + BELOW);
}

/* The coroutine's stack is a part of the thread's, with a guard page on each side. */
static void coroutine_within_the_stack(void)
{
    size_t page = (size_t)getpagesize();
    char *room = alloca(STACK + 3 * page);
    char *first = room + page - (uintptr_t)room % page, *last = first + page + STACK;
    mprotect(first, page, PROT_NONE);
    mprotect(last, page, PROT_NONE);
    run_coroutine(first + page);
    mprotect(first, STACK + 2 * page, PROT_READ | PROT_WRITE);
}

static void run_thread(const pthread_attr_t *attributes, void *(*routine)(void *))
{
    pthread_t thread;
    REQUIRE(pthread_create(&thread, attributes, routine, NULL) == 0);
    pthread_join(thread, NULL);
}

static void *find_edge_and_repeat(void *unused)
{
    pthread_attr_t attributes;
    size_t size;
    pthread_getattr_np(pthread_self(), &attributes);
    pthread_attr_getstack(&attributes, (void **)&lowest, &size);
    return repeat_at_the_edge(unused);
}

static void smallest_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    run_thread(&attributes, find_edge_and_repeat);
}

static void thread_above_data(void)
{
    size_t size = PTHREAD_STACK_MIN + STACK;
    char *memory = guarded(BELOW + size);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, lowest = memory + BELOW, size);
    run_thread(&attributes, repeat_at_the_edge);
    print_guard(memory);
}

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

static void full_signal_stack(void)
{
    char *memory = install_signal_stack(0);
    handle(SIGUSR1, spin_in_handler, SA_ONSTACK);
    repeat(raise_first);
    printf("the handler starts %ld bytes down\n", handler_depth);
    print_guard(memory);
}

/* Without a handler that uses it, the memory is the program's to use. */
static void unused_signal_stack(void)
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

static void recover_from_overflows(void)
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

static void nested_handlers(void)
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

static void disarming_signal_stack(void)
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
static void large_handler_without_signal_stack(void)
{
    REQUIRE(sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    handle(SIGUSR1, use_a_megabyte, SA_ONSTACK);
    repeat(raise_first);
}

/* A runtime that makes its own system calls turns the signal stack off. */
static void signal_stack_by_system_call(void)
{
    REQUIRE(syscall(SYS_sigaltstack, &(stack_t){.ss_flags = SS_DISABLE}, NULL) == 0);
    repeat(spin);
    coroutine_above_data();
}

const struct scene stack_scenes[] = {
    {"coroutine-above-data", coroutine_above_data},
    {"coroutine-above-guard-page", coroutine_above_guard_page},
    {"coroutine-within-the-stack", coroutine_within_the_stack},
    {"smallest-thread", smallest_thread},
    {"thread-above-data", thread_above_data},
    {"full-signal-stack", full_signal_stack},
    {"unused-signal-stack", unused_signal_stack},
    {"recover-from-overflows", recover_from_overflows},
    {"nested-handlers", nested_handlers},
    {"disarming-signal-stack", disarming_signal_stack},
    {"large-handler-without-signal-stack", large_handler_without_signal_stack},
    {"signal-stack-by-system-call", signal_stack_by_system_call},
    {0},
};
