// clang-format off
//go:build linux && cgo
// clang-format on

/* With cgo, Go's runtime maps memory and starts threads through libc. The linker sends those calls
 * here. addrspace.go says why. Takes no lock, and allocates nothing. */
#include <malloc.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum { LARGE_RESERVATION = 64 << 20, THREAD_STACK = 256 << 10 };

static const uint64_t UNUSED_START = 4ULL << 30, UNUSED_END = 64ULL << 30;

void *__real_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset);
int __real_pthread_attr_init(pthread_attr_t *attributes);

static bool is_limited(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    static uint64_t handed_out;
    bool reserves = protection == PROT_NONE && !(flags & MAP_FIXED);
    if (reserves && !address && size >= LARGE_RESERVATION && is_limited()) {
        uint64_t before = __atomic_fetch_add(&handed_out, size, __ATOMIC_RELAXED);
        return (void *)(uintptr_t)(UNUSED_START + before);
    }
    if (reserves && (uintptr_t)address < UNUSED_END)
        address = NULL;
    return __real_mmap(address, size, protection, flags, fd, offset);
}

/* A thread's stack would be as large as `ulimit -s`, and goroutines do not run on it. */
int __wrap_pthread_attr_init(pthread_attr_t *attributes)
{
    int error = __real_pthread_attr_init(attributes);
    if (!error && is_limited())
        pthread_attr_setstacksize(attributes, THREAD_STACK);
    return error;
}

#ifdef M_ARENA_MAX
/* glibc would reserve 64 MB for each thread's malloc. */
__attribute__((constructor)) static void share_one_arena(void)
{
    mallopt(M_ARENA_MAX, 1);
}
#endif
