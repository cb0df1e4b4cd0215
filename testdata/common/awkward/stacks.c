/* Computes on stacks that have no room for a signal. */
#include <alloca.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "stacks.h"

enum { LEFT = 256 };

char *lowest;

__attribute__((noinline)) void spin_at_the_edge(void)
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

void print_guard(const char *memory)
{
    printf("%zu of %d bytes below the stack are intact\n", untouched(memory, BELOW), BELOW);
}

void run_coroutine_above_data(void)
{
    char *memory = guarded(BELOW + STACK);
    run_coroutine(memory + BELOW);
    print_guard(memory);
}

SCENE(coroutine_above_data)
{
    run_coroutine_above_data();
}

SCENE(coroutine_above_guard_page)
{
    char *memory = guarded(BELOW + STACK);
    mprotect(memory, BELOW, PROT_NONE);
    run_coroutine(memory + BELOW);
}

/* The coroutine's stack is a part of the thread's, with a guard page on each side. */
SCENE(coroutine_within_the_stack)
{
    size_t page = (size_t)getpagesize();
    char *room = alloca(STACK + 3 * page);
    char *first = room + page - (uintptr_t)room % page, *last = first + page + STACK;
    mprotect(first, page, PROT_NONE);
    mprotect(last, page, PROT_NONE);
    run_coroutine(first + page);
    mprotect(first, STACK + 2 * page, PROT_READ | PROT_WRITE);
}

void run_thread(const pthread_attr_t *attributes, void *(*routine)(void *))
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

SCENE(smallest_thread)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN);
    run_thread(&attributes, find_edge_and_repeat);
}

SCENE(thread_above_data)
{
    size_t size = PTHREAD_STACK_MIN + STACK;
    char *memory = guarded(BELOW + size);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, lowest = memory + BELOW, size);
    run_thread(&attributes, repeat_at_the_edge);
    print_guard(memory);
}
