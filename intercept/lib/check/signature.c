/* Works out a datatype's signature by asking MPI how it was made. That is a few runs of predefined
 * types, repeated; one that needs more runs stays unknown. Takes a lock if threads may be in MPI
 * together, and allocates the first time that it meets a type. */
#include "check/check.h"
#include "mpi/datatype.h"
#include "mpi/library.h"

enum { CACHE_BITS = 10, MAX_DEPTH = 32, MAX_NAME = 256 };

static gp_mutex lock;
static struct cached {
    gp_handle handle;
    uint16_t number;
} cache[1 << CACHE_BITS];

/* What MPI_Type_get_envelope and MPI_Type_get_contents give. Only their large forms take a type
 * that has large counts. */
struct contents {
    int64_t integers, addresses, large, types;
    void *memory;
    gp_word handles;
};

static bool envelope_of(gp_handle type, struct contents *c)
{
    static gp_fn large;
    static bool looked_up;
    if (!looked_up)
        large = (gp_fn)gp_find("PMPI_Type_get_envelope_c");
    looked_up = true;
    int n[3] = {0}, combiner = 0;
    *c = (struct contents){0};
    if (large)
        return large(type, &c->integers, &c->addresses, &c->large, &c->types, &combiner) == 0;
    int error = GP_PMPI(Type_get_envelope)(type, &n[0], &n[1], &n[2], &combiner);
    *c = (struct contents){.integers = n[0], .addresses = n[1], .types = n[2]};
    return !error;
}

static bool fetch(gp_handle type, struct contents *c)
{
    int64_t *words = c->memory =
        gp_calloc((size_t)(c->integers + c->addresses + c->large + c->types), sizeof *words);
    if (!words)
        return false;
    int64_t *addresses = words + c->integers, *large = addresses + c->addresses;
    c->handles = (gp_word)(large + c->large);
    if (c->large)
        return ((gp_fn)gp_find("PMPI_Type_get_contents_c"))(type, c->integers, c->addresses,
                                                            c->large, c->types, words, addresses,
                                                            large, c->handles) == 0;
    return GP_PMPI(Type_get_contents)(type, (int)c->integers, (int)c->addresses, (int)c->types,
                                      words, addresses, c->handles) == 0;
}

/* Of a struct: they follow its count. */
static int64_t block_length(const struct contents *c, int64_t i)
{
    return c->large ? ((const int64_t *)c->memory)[c->integers + c->addresses + 1 + i]
                    : ((const int *)c->memory)[1 + i];
}

static uint16_t intern_type(const struct gp_datatype *d)
{
    uint32_t *count = &gp_shared->check.summary.types;
    for (uint32_t i = 0; i < *count; i++)
        if (!memcmp(&gp_shared->check.types[i], d, sizeof *d))
            return (uint16_t)(i + 1);
    if (*count == GP_MAX_TYPES)
        return 0;
    gp_shared->check.types[*count] = *d;
    gp_store(count, *count + 1);
    return (uint16_t)*count;
}

/* Adds so many elements of a part's signature. Returns false if the runs are too many. */
static bool extend(struct gp_datatype *d, const struct gp_datatype *part, uint64_t elements)
{
    d->elements += elements;
    for (uint32_t i = 0; elements; i = (i + 1) % part->length) {
        struct gp_run run = {part->runs[i].type,
                             part->length == 1 ? elements : gp_min(part->runs[i].count, elements)};
        elements -= run.count;
        if (d->length && d->runs[d->length - 1].type == run.type)
            d->runs[d->length - 1].count += run.count;
        else if (d->length < GP_MAX_RUNS)
            d->runs[d->length++] = run;
        else
            return false;
    }
    return true;
}

/* Returns false if the signature is not known. A type with one part only repeats that. */
// NOLINTNEXTLINE(misc-no-recursion): as deep as the type is nested, up to MAX_DEPTH
static bool describe(gp_handle type, struct gp_datatype *d, int depth, bool *derived)
{
    char name[MAX_NAME] = "";
    int64_t size = 0;
    int length = 0;
    struct contents c;
    memset(d, 0, sizeof *d);
    *derived = false;
    if (!envelope_of(type, &c) || GP_PMPI(Type_size_x)(type, &size) != 0 || size < 0)
        return false;
    *derived = c.types > 0;
    GP_PMPI(Type_get_name)(type, name, &length);
    gp_copy_text(d->name, sizeof d->name, name);
    d->size = (uint64_t)size;
    if (!size)
        return true;
    if (!c.types) {
        d->predefined = true;
        d->elements = d->length = 1;
        d->runs[0] = (struct gp_run){intern_type(d), 1};
        return d->runs[0].type != 0;
    }
    bool fetched = depth < MAX_DEPTH && fetch(type, &c), known = fetched;
    struct gp_datatype part;
    bool ours = true;
    for (int64_t i = 0; fetched && i < c.types; i++) {
        gp_handle handle = gp_handle_at(c.handles, (size_t)i);
        if (ours || handle != gp_handle_at(c.handles, (size_t)i - 1))
            known = describe(handle, &part, depth + 1, &ours) && known;
        if (ours)
            GP_PMPI(Type_free)((gp_word)&handle);
        if (known && part.size && c.types == 1) {
            d->elements = d->size / part.size * part.elements;
            d->length = part.length;
            memcpy(d->runs, part.runs, sizeof d->runs);
        } else if (known && part.size) {
            known = extend(d, &part, (uint64_t)block_length(&c, i) * part.elements);
        }
    }
    gp_free(c.memory);
    return known;
}

static GP_SLOW uint16_t learn(gp_handle type)
{
    GP_KEEP_ERRNO;
    struct gp_datatype d;
    bool derived = false;
    if (!describe(type, &d, 0, &derived))
        return 0;
    return d.predefined ? (uint16_t)d.runs[0].type : intern_type(&d);
}

/* Asking about an invalid handle would abort a job whose own call returns the error. Open MPI's are
 * pointers, which it does not check either. */
static bool is_valid(gp_handle type)
{
    if (gp_mpi.kind == GP_ABI_MPICH)
        return type >> 24 == 0x4c || (type >= 0x8c000000 && type <= 0x8c000004) ||
               gp_type_known(type);
    return gp_mpi.kind == GP_ABI_OPENMPI || (type > gp_mpi.type_null && type < 0x300) ||
           gp_type_known(type);
}

uint16_t gp_signature(int64_t count, gp_handle type)
{
    if (count <= 0 || !type || type == gp_mpi.type_null || gp_shared->check.summary.stopped)
        return 0;
    gp_lock_if_concurrent(&lock);
    struct cached *known = &cache[gp_hash_slot(type, CACHE_BITS)];
    if (unlikely(known->handle != type) && is_valid(type))
        *known = (struct cached){type, learn(type)};
    uint16_t number = known->handle == type ? known->number : 0;
    gp_unlock(&lock);
    return number;
}

/* It takes no lock: freeing a part, above, can come here. */
void gp_signature_forget(gp_handle type)
{
    gp_compare_swap(&cache[gp_hash_slot(type, CACHE_BITS)].handle, &type, 0);
}
