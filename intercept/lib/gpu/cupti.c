/* Talks to CUPTI. Activity records give the device's side. Callbacks are enabled only for the
 * functions that wait for it, so a launch runs no code of ours. Takes a lock, and allocates. */
#include <dlfcn.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/busy_time.h"
#include "core/self.h"
#include "gpu/gpu.h"

enum {
    MIN_RECORDS = 4,
    MAX_RECORDS = 4096,
    RECORDS_BEYOND_CAP = 256,
    SMALLEST_BUFFER = 4096,
    SPARE_BYTES = 4 << 20,
    MAX_BYTES_LENT = 32 << 20,
    SECOND = 1000000000,
};

/* Each takes only words, and returns 0 or an error. */
#define FUNCTIONS(X)                                                                               \
    X(GetVersion)                                                                                  \
    X(GetResultString)                                                                             \
    X(Subscribe)                                                                                   \
    X(Unsubscribe)                                                                                 \
    X(GetCallbackName)                                                                             \
    X(EnableCallback)                                                                              \
    X(ActivityRegisterCallbacks)                                                                   \
    X(ActivityRegisterTimestampCallback)                                                           \
    X(ActivityEnable)                                                                              \
    X(ActivityDisable)                                                                             \
    X(ActivityFlushAll)                                                                            \
    X(ActivityGetNextRecord)                                                                       \
    X(ActivityGetNumDroppedRecords)

static struct {
#define DECLARE(name) gp_fn name;
    FUNCTIONS(DECLARE)
} cupti;

static pthread_mutex_t tables = PTHREAD_MUTEX_INITIALIZER;
static size_t bytes_lent;
static uint8_t *spare_buffer; /* for when malloc fails */
static uint32_t pause_wanted; /* a futex */
static bool paused, flushed_for_good;
static GP_THREAD_LOCAL uint16_t wait_depth; /* how many of CUDA's waiting functions it is in */
/* By callback: of the driver, and then of the runtime. */
static bool ends_context[2][GP_CUPTI_CALLBACKS];

static const uint32_t kinds[] = {GP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                 GP_CUPTI_ACTIVITY_KIND_MEMCPY, GP_CUPTI_ACTIVITY_KIND_MEMCPY2,
                                 GP_CUPTI_ACTIVITY_KIND_MEMSET};

/* CUPTI keeps a buffer as long as any record in it is incomplete, so with work always under way
 * only a full one comes back. Each is therefore sized to fill in about a second. */
static uint64_t records_for_a_second(void)
{
    static uint64_t last, wanted = MIN_RECORDS;
    uint64_t now = gp_monotonic(), age = gp_sub_or_zero(now, gp_load(&last));
    uint64_t records = gp_load(&wanted);
    if (age < SECOND / 4)
        records = gp_min(4 * records, MAX_RECORDS);
    else if (age > SECOND)
        records = MIN_RECORDS + records * (SECOND / 2) / age;
    gp_store(&last, now);
    gp_store(&wanted, records);

    /* Each thread may have a buffer of its own, so none gets much of what is left. Beyond the cap,
     * small ones would only waste memory until tracing has paused. */
    uint64_t left = gp_sub_or_zero(MAX_BYTES_LENT, gp_load(&bytes_lent));
    if (!left)
        return RECORDS_BEYOND_CAP;
    return gp_min(records, MIN_RECORDS + left / 32 / GP_CUPTI_RECORD_BYTES);
}

/* Never refuses while there is memory: that can crash a CUPTI before 12.9. Nor may tracing be
 * turned off here, where CUPTI may hold its locks. The flushing thread does that. */
static void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records)
{
    GP_KEEP_ERRNO;
    *most_records = records_for_a_second();
    *size = SMALLEST_BUFFER + *most_records * GP_CUPTI_RECORD_BYTES;
    *buffer = malloc(*size);
    bool out_of_memory = !*buffer;
    if (out_of_memory) {
        *buffer = __atomic_exchange_n(&spare_buffer, NULL, __ATOMIC_ACQ_REL);
        *size = *buffer ? SPARE_BYTES : 0;
        *most_records = 0;
    }
    uint64_t lent = gp_add(&bytes_lent, *size) + *size;
    if (out_of_memory || lent > MAX_BYTES_LENT) {
        gp_store(&pause_wanted, 1);
        syscall(SYS_futex, &pause_wanted, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
    }
}

static void count_dropped(void)
{
    size_t dropped = 0;
    if (cupti.ActivityGetNumDroppedRecords(0, 0, &dropped) == 0)
        gp_add(&gp_shared->gpu.summary.dropped, dropped);
}

static void take_buffer(void *context, uint32_t stream, uint8_t *buffer, size_t size, size_t valid)
{
    GP_KEEP_ERRNO;
    (void)context;
    (void)stream;
    if (!buffer)
        return;
    pthread_mutex_lock(&tables);
    int error = 0;
    for (void *record = NULL;
         valid && !(error = cupti.ActivityGetNextRecord((gp_word)buffer, valid, &record));)
        gp_gpu_add(record);
    pthread_mutex_unlock(&tables);
    if (error && error != GP_CUPTI_ERROR_MAX_LIMIT_REACHED) /* at least this one is lost */
        gp_add(&gp_shared->gpu.summary.dropped, 1);
    free(buffer);
    gp_add(&bytes_lent, -size);
}

bool gp_cupti_crowded(void)
{
    return gp_load(&bytes_lent) > MAX_BYTES_LENT / 4;
}

/* After a fatal error it has shut itself down, and a call would start it again. After our last
 * flush it is being unloaded, while the runtime still releases its contexts. */
static bool may_call(void)
{
    return !gp_load(&gp_shared->gpu.summary.failed) && !gp_load(&flushed_for_good);
}

static void disable_kinds(void)
{
    for (size_t i = 0; i < GP_LENGTH(kinds); i++)
        cupti.ActivityDisable(kinds[i]);
}

static int enable_kinds(void)
{
    int error = 0;
    for (size_t i = 0; i < GP_LENGTH(kinds) && !error; i++)
        error = cupti.ActivityEnable(kinds[i]);
    if (error)
        disable_kinds();
    return error;
}

bool gp_cupti_await_overflow(long nanos)
{
    syscall(SYS_futex, &pause_wanted, FUTEX_WAIT_PRIVATE, 0, &(struct timespec){.tv_nsec = nanos},
            NULL, 0);
    return __atomic_exchange_n(&pause_wanted, 0, __ATOMIC_ACQ_REL);
}

void gp_cupti_pause(void)
{
    if (paused || !may_call())
        return;
    paused = true;
    gp_add(&gp_shared->gpu.summary.paused, 1);
    disable_kinds();
}

void gp_cupti_resume_if_room(void)
{
    if (!paused || gp_cupti_crowded() || !may_call())
        return;
    if (!gp_load(&spare_buffer))
        gp_store(&spare_buffer, malloc(SPARE_BYTES));
    if (gp_load(&spare_buffer))
        paused = enable_kinds() != 0;
}

void gp_cupti_flush(bool force)
{
    if (!may_call())
        return;
    if (force)
        gp_store(&flushed_for_good, true);
    cupti.ActivityFlushAll(force ? GP_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
    count_dropped();
}

/* Calls nest: the runtime calls the driver. The one that started CUDA is seen only to end. */
static void on_call(void *unused, uint32_t domain, uint32_t id, const struct gp_cupti_call *call)
{
    GP_KEEP_ERRNO;
    (void)unused;
    if (domain == GP_CUPTI_CB_DOMAIN_STATE && id == GP_CUPTI_CBID_STATE_FATAL_ERROR)
        gp_store(&gp_shared->gpu.summary.failed, true);
    if (domain != GP_CUPTI_CB_DOMAIN_DRIVER_API && domain != GP_CUPTI_CB_DOMAIN_RUNTIME_API)
        return;
    bool entering = call->site == GP_CUPTI_API_ENTER;
    if (id < GP_CUPTI_CALLBACKS && ends_context[domain == GP_CUPTI_CB_DOMAIN_RUNTIME_API][id]) {
        if (entering) /* the records would go with the context */
            gp_cupti_flush(false);
    } else if (entering) {
        wait_depth++;
        if (wait_depth == 1 && !gp_on_behalf_of_mpi()) {
            gp_busy_begin(&gp_shared->gpu.summary.blocked);
            gp_self.blocked = true;
        }
    } else if (wait_depth) {
        wait_depth--;
        if (wait_depth == 0 && gp_self.blocked) {
            gp_self.blocked = false;
            gp_busy_end(&gp_shared->gpu.summary.blocked, 0);
        }
    }
}

static bool may_end_context(const char *function)
{
    static const char *const prefixes[] = {"cudaDeviceReset",
                                           "cudaThreadExit",
                                           "cuCtxDestroy",
                                           "cuCtxDetach",
                                           "cuGreenCtxDestroy",
                                           "cuDevicePrimaryCtxReset",
                                           "cuDevicePrimaryCtxRelease"};
    for (size_t i = 0; i < GP_LENGTH(prefixes); i++)
        if (gp_has_prefix(function, prefixes[i]))
            return true;
    return false;
}

/* Going by names covers every variant and version of a function. Even an asynchronous copy
 * waits, if its memory is pageable. */
static int watch_waits(gp_word subscriber, uint32_t domain)
{
    int error = 0;
    for (uint32_t id = 1; id < GP_CUPTI_CALLBACKS && !error; id++) {
        const char *name = NULL;
        if (cupti.GetCallbackName(domain, id, &name) != 0 || !name)
            continue;
        bool ends = may_end_context(name);
        ends_context[domain == GP_CUPTI_CB_DOMAIN_RUNTIME_API][id] = ends;
        if (ends || strstr(name, "Synchronize") || gp_has_prefix(name, "cuMemcpy") ||
            gp_has_prefix(name, "cudaMemcpy"))
            error = cupti.EnableCallback(1, subscriber, domain, id);
    }
    return error;
}

static uint64_t timestamp(void)
{
    return gp_monotonic();
}

static int enable(gp_word subscriber)
{
    spare_buffer = malloc(SPARE_BYTES);
    int error = cupti.ActivityRegisterTimestampCallback((gp_word)timestamp);
    error = error ?: cupti.ActivityRegisterCallbacks((gp_word)lend_buffer, take_buffer);
    error = error ?: watch_waits(subscriber, GP_CUPTI_CB_DOMAIN_DRIVER_API);
    error = error ?: watch_waits(subscriber, GP_CUPTI_CB_DOMAIN_RUNTIME_API);
    /* Early releases of CUDA 12 do not have this. */
    cupti.EnableCallback(1, subscriber, GP_CUPTI_CB_DOMAIN_STATE, GP_CUPTI_CBID_STATE_FATAL_ERROR);
    return error ?: enable_kinds();
}

static uint32_t fail(uint32_t state, const char *text)
{
    gp_copy_text(gp_shared->gpu.summary.text, sizeof gp_shared->gpu.summary.text, text ? text : "");
    return state;
}

void gp_cupti_try(const char *path)
{
    enum { STACK = 1 << 20 }; /* so that an overflow comes soon */
    prctl(PR_SET_DUMPABLE, 0);
    setrlimit(RLIMIT_STACK, &(struct rlimit){STACK, STACK});
    void *library = dlopen(path, RTLD_LAZY);
    gp_fn subscribe = library ? (gp_fn)dlsym(library, "cuptiSubscribe") : NULL;
    gp_word subscriber = 0;
    if (subscribe)
        subscribe((gp_word)&subscriber, on_call, NULL);
    _exit(0);
}

uint32_t gp_cupti_start(void)
{
    struct gp_gpu *g = &gp_shared->gpu.summary;
    void *library = dlopen(g->path, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(GP_GPU_UNLOADABLE, dlerror());
    bool whole = true;
#define FIND(name) whole = (cupti.name = (gp_fn)dlsym(library, "cupti" #name)) && whole;
    FUNCTIONS(FIND)
    if (cupti.GetVersion)
        cupti.GetVersion((gp_word)&g->version);
    if (!whole || !((g->version >= GP_CUPTI_FIRST_12 && g->version <= GP_CUPTI_LAST_12) ||
                    (g->version >= GP_CUPTI_FIRST_13 && g->version <= GP_CUPTI_LAST_13)))
        return GP_GPU_UNKNOWN;

    gp_word subscriber = 0;
    int error = cupti.Subscribe((gp_word)&subscriber, on_call, NULL);
    if (error == GP_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED)
        return GP_GPU_HELD;
    if (!error) {
        error = enable(subscriber);
        if (error)
            cupti.Unsubscribe(subscriber);
    }
    if (!error)
        return GP_GPU_TRACING;
    const char *text = NULL;
    cupti.GetResultString((gp_word)error, &text);
    return fail(GP_GPU_REFUSED, text);
}
