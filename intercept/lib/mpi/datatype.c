/* Sizes of datatypes. A miss in the thread's cache takes a lock.
 *
 * Sizes are needed after a call, when the type is known to have been valid.
 * But another thread may legally free a type while a call blocks, so sizes
 * are learnt at commit and outlive the type. */
#include "mpi/datatype.h"

#include "mpi/checker.h"
#include "mpi/library.h"

enum { KNOWN_BITS = 10 };

static gp_mutex lock;
static struct known {
    gp_handle handle;
    int64_t size;
    uint64_t freed; /* the epoch that its freeing began, or 0 */
} known[1 << KNOWN_BITS];

static int64_t learn(gp_handle type)
{
    int64_t size = 0;
    GP_PMPI(Type_size_x)(type, &size);
    if (size < 0)
        size = 0;
    gp_lock(&lock);
    known[gp_hash_slot(type, KNOWN_BITS)] = (struct known){type, size, 0};
    gp_unlock(&lock);
    return size;
}

static GP_SLOW int64_t size_of(gp_handle type)
{
    gp_lock(&lock);
    struct known k = known[gp_hash_slot(type, KNOWN_BITS)];
    gp_unlock(&lock);
    bool alive_at_entry = k.handle == type && (!k.freed || k.freed > gp_self.epoch);
    return alive_at_entry ? k.size : learn(type);
}

uint64_t gp_bytes(int64_t count, gp_handle type)
{
    if (count <= 0) /* the type may then be null */
        return 0;
    __auto_type cached = &gp_self.types[gp_hash_slot(type, GP_TYPE_BITS)];
    if (unlikely(cached->handle != type)) {
        cached->size = size_of(type);
        cached->handle = type;
    }
    return (uint64_t)count * (uint64_t)cached->size;
}

bool gp_type_known(gp_handle type)
{
    gp_lock(&lock);
    struct known k = known[gp_hash_slot(type, KNOWN_BITS)];
    gp_unlock(&lock);
    return k.handle == type && !k.freed;
}

void gp_type_committed(gp_word pointer)
{
    learn(gp_handle_at(pointer, 0));
}

void gp_type_freeing(gp_word pointer)
{
    if (!pointer || !gp_mpi.kind)
        return;
    gp_handle type = gp_handle_at(pointer, 0);
    struct known *k = &known[gp_hash_slot(type, KNOWN_BITS)];
    if (gp_checking)
        gp_checker->type_freeing(type);
    gp_lock(&lock);
    uint64_t epoch = gp_add(&gp_epoch, 1) + 1;
    if (k->handle == type)
        k->freed = epoch;
    gp_unlock(&lock);
}
