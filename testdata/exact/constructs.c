/* Runs each kind of OpenMP construct on three threads, and prints what that has computed. Each
 * function is called CALLS times, and prints the line of its directive. */
#include <mpi.h>
#include <omp.h>
#include <stdio.h>

enum { CALLS = 5, N = 1000 };

#define APART __attribute__((noinline))
#define DONE(line, sum) printf("%s %d %ld\n", __func__, line, (long)(sum))

static long values[N];

static long total(void)
{
    long sum = 0;
    for (int i = 0; i < N; i++)
        sum += values[i];
    return sum;
}

APART static void by_static(void)
{
    const int line = __LINE__ + 1;
#pragma omp parallel for schedule(static, 7)
    for (int i = 0; i < N; i++)
        values[i] += i;
    DONE(line, total());
}

APART static void by_dynamic(void)
{
    const int line = __LINE__ + 1;
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < N; i++)
        values[i] += 2;
    DONE(line, total());
}

APART static void by_guided(void)
{
    const int line = __LINE__ + 1;
#pragma omp parallel for schedule(monotonic : guided)
    for (int i = 0; i < N; i++)
        values[i] += 3;
    DONE(line, total());
}

APART static void by_runtime(void)
{
    const int line = __LINE__ + 1;
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < N; i++)
        values[i] += 4;
    DONE(line, total());
}

APART static void in_sections(void)
{
    const int line = __LINE__ + 1;
#pragma omp parallel sections
    {
        values[0]++;
#pragma omp section
        values[1]++;
    }
    DONE(line, total());
}

APART static void in_phases(void)
{
    long order = 0, sum = 0;
    const int line = __LINE__ + 1;
#pragma omp parallel reduction(+ : sum)
    {
        int shared;
#pragma omp single copyprivate(shared)
        shared = 42;
#pragma omp for ordered
        for (int i = 0; i < 20; i++) {
#pragma omp ordered
            order = order * 3 + i % 3;
        }
#pragma omp barrier
        sum += shared;
    }
    DONE(line, order + sum);
}

APART static void with_locks(void)
{
    long plain = 0, named = 0, locked = 0;
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    const int line = __LINE__ + 1;
#pragma omp parallel for
    for (int i = 0; i < 3 * N; i++) {
#pragma omp critical
        plain++;
#pragma omp critical(name)
        named++;
        omp_set_nest_lock(&lock);
        locked += omp_test_nest_lock(&lock);
        omp_unset_nest_lock(&lock);
        omp_unset_nest_lock(&lock);
    }
    omp_destroy_nest_lock(&lock);
    DONE(line, plain + named + locked);
}

static long fibonacci(int n)
{
    long a = n, b = 0;
    if (n > 1) {
#pragma omp task shared(a)
        a = fibonacci(n - 1);
#pragma omp task shared(b) if (n > 5)
        b = fibonacci(n - 2);
#pragma omp taskwait
    }
    return a + b;
}

APART static void with_tasks(void)
{
    long sum = 0, chain = 1;
    const int line = __LINE__ + 1;
#pragma omp parallel
#pragma omp single
    {
        sum = fibonacci(12);
#pragma omp taskloop grainsize(50)
        for (int i = 0; i < N; i++)
            values[i]++;
        for (int i = 0; i < 10; i++) {
#pragma omp task depend(inout : chain) firstprivate(i)
            chain = chain * 2 + i;
        }
    }
    DONE(line, sum + chain + total());
}

APART static void with_task_reduction(void)
{
    long sum = 0;
    const int line = __LINE__ + 1;
#pragma omp parallel reduction(task, + : sum)
    {
#pragma omp task in_reduction(+ : sum)
        sum += 5;
    }
    DONE(line, sum);
}

APART static int inner(void)
{
    int count = 0;
#pragma omp parallel num_threads(2) reduction(+ : count)
    count++;
    return count;
}

APART static void nested(void)
{
    int count = 0;
    const int line = __LINE__ + 1;
#pragma omp parallel reduction(+ : count)
    count += inner();
    DONE(line, count);
}

/* It goes deeper than regions are recorded. */
static int descend(int depth)
{
    int reached = depth;
#pragma omp parallel num_threads(1) if (depth < 7)
    {
#pragma omp barrier
        reached = depth < 7 ? descend(depth + 1) : depth;
    }
    return reached;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    omp_set_num_threads(3);
    omp_set_max_active_levels(2);
    printf("depth %d\n", descend(0));
    for (int i = 0; i < CALLS; i++) {
        by_static();
        by_dynamic();
        by_guided();
        by_runtime();
        in_sections();
        in_phases();
        with_locks();
        with_tasks();
        with_task_reduction();
        nested();
    }
    MPI_Finalize();
    return 0;
}
