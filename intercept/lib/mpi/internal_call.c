/* Tells the calls that MPI or another tool makes during a call from those of the program's
 * callbacks. Takes the loader's lock for a new call site. */
#include "core/image.h"
#include "core/self.h"
#include "core/site.h"
#include "mpi/bind.h"
#include "mpi/symbols.h"

struct inner_call {
    unsigned number;
    uintptr_t site, outer, outer_site;
    bool in_io, same_function, internal;
};

/* Whether the instruction before a return address names its target. MPI calls
 * a callback through a pointer, and the callback may then jump to us. */
static bool follows_direct_call(uintptr_t site)
{
#ifdef __x86_64__
    const unsigned char *p = (const unsigned char *)site;
    return p[-5] == 0xe8 || (p[-6] == 0xff && p[-5] == 0x15);
#else
    return ((const uint32_t *)site)[-1] >> 26 == 0x25;
#endif
}

static bool classify_caller(const struct gp_image *image, void *data)
{
    struct inner_call *c = data;
    if (!gp_image_contains(image, c->site))
        return false;
    const char *file = basename(image->info->dlpi_name);
    bool is_library = gp_image_defines(image, "PMPI_Initialized");
    bool is_callee = gp_image_contains(image, c->outer);
    bool part_of_mpi =
        is_callee || is_library || gp_has_prefix(file, "mca_") || gp_has_prefix(file, "libmca_");
    char name[GP_NAME_SIZE];
    gp_symbol_name(c->number, name);
    if (GP_IS_PROFILING_NAME(c->number)) { /* any library under MPI may use these */
        bool is_programs = image->is_program || gp_image_contains(image, c->outer_site);
        bool is_tool = gp_image_defines(image, name + strlen("P"));
        c->internal = part_of_mpi || is_tool || !is_programs;
        return true;
    }
    /* A tool may pass a call on under the same name, which it has from dlsym. */
    bool passed_on = is_callee && !is_library && c->same_function;
    c->internal = passed_on || (part_of_mpi && gp_image_imports(image, name) &&
                                (c->in_io || follows_direct_call(c->site)));
    return true;
}

bool gp_is_internal(unsigned number, uintptr_t site, gp_fn outer, unsigned outer_function)
{
    if (gp_is_our_code(site)) /* the callee has jumped to us */
        return true;
    static uint64_t verdicts[1024];
    struct inner_call c = {.number = number, .site = site, .outer = (uintptr_t)outer};
    c.outer_site = gp_address_of(gp_self.thread->call_site);
    uint64_t where = gp_hash(site, gp_load_relaxed(gp_shared->header.unloads));
    uint64_t key = gp_hash(gp_hash(where, number), c.outer) << 1;
    uint64_t *cached = &verdicts[gp_hash_slot(key, 10)], verdict = gp_load(cached);
    if ((verdict | 1) != (key | 1)) {
        c.in_io = gp_functions[outer_function].traits & GP_FILE_IO;
        c.same_function = GP_FUNCTION_OF(number) == outer_function;
        gp_each_image(classify_caller, &c);
        verdict = key | c.internal;
        gp_store(cached, verdict);
    }
    return verdict & 1;
}
