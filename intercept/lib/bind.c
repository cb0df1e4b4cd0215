/* Finds the real MPI functions, and redirects those that we do not export.
 * Takes the loader's lock; may allocate. */
#include "bind.h"

#include <dlfcn.h>

#include "image.h"

_Static_assert(GP_FUNCTIONS <= GP_MAX_FUNCTIONS, "raise layout.MaxFunctions");

gp_fn gp_next[GP_SYMBOL(GP_FUNCTIONS, 0)];

enum { NAME_SIZE = 64 };

static void spell(unsigned symbol, char name[NAME_SIZE])
{
    static const struct {
        char prefix[8], suffix[16];
    } spellings[] = {GP_SPELLINGS};
    unsigned i = symbol & ((1U << GP_SPELLING_BITS) - 1);
    char *stem = stpcpy(name, spellings[i].prefix);
    stpcpy(stpcpy(stem, gp_functions[GP_FUNCTION_OF(symbol)].name), spellings[i].suffix);
    if (name[0] == 'm')
        *stem += 'a' - 'A';
}

static bool is_ours(const struct gp_image *image)
{
    return gp_image_contains(image, (uintptr_t)gp_next);
}

struct search {
    const char *name;
    bool started;
    uintptr_t address;
    const char *path;
};

static bool search_image(const struct gp_image *image, void *data)
{
    struct search *s = data;
    if (!s->started) {
        s->started = is_ours(image);
        return false;
    }
    const Elf64_Sym *symbol = gp_image_defines(image, s->name);
    if (!symbol)
        return false;
    s->address = image->info->dlpi_addr + symbol->st_value;
    s->path = image->info->dlpi_name;
    return true;
}

/* Keeps an object loaded, since we will go on calling into it. */
static void pin(const char *path)
{
    static const char *last;
    GP_KEEP_ERRNO;
    if (__atomic_exchange_n(&last, path, __ATOMIC_ACQ_REL) != path)
        dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
}

GP_SLOW gp_fn gp_bind(unsigned symbol)
{
    gp_fn next = gp_load(&gp_next[symbol]);
    if (next)
        return next;
    char name[NAME_SIZE];
    spell(symbol, name);
    struct search s = {.name = name};
    if (!gp_each_image(search_image, &s))
        return NULL;
    pin(s.path);
    gp_store(&gp_next[symbol], (gp_fn)s.address);
    return (gp_fn)s.address;
}

void *gp_find(const char *name)
{
    /* From the first object on: the program may hold the live copy of a variable. */
    struct search s = {.name = name, .started = true};
    gp_each_image(search_image, &s);
    return (void *)s.address;
}

void *gp_find_next(const char *name)
{
    struct search s = {.name = name};
    gp_each_image(search_image, &s);
    return (void *)s.address;
}

static bool is_mpi_name(const char *name)
{
    return gp_has_prefix(name + (name[0] == 'P'), "MPI") || gp_has_prefix(name, "mpi_");
}

struct redirection {
    bool started, complete;
};

/* Changes the symbol table of the object that defines a function. The loader
 * then gives our entry to lazy bindings, to dlsym and to objects loaded later. */
static bool redirect_definitions(const struct gp_image *image, void *data)
{
    struct redirection *r = data;
    if (!r->started) {
        r->started = is_ours(image);
        return false;
    }
    for (const struct gp_redirect *d = gp_redirects; d->entry; d++) {
        if (gp_next[d->symbol])
            continue;
        char name[NAME_SIZE];
        spell(d->symbol, name);
        Elf64_Sym *symbol = gp_image_defines(image, name);
        if (!symbol)
            continue;
        uintptr_t bias = image->info->dlpi_addr;
        gp_store(&gp_next[d->symbol], (gp_fn)(bias + symbol->st_value));
        if (!gp_image_write(image, &symbol->st_value, (uintptr_t)d->entry - bias))
            r->complete = false;
    }
    return false;
}

static void redirect_reference(const struct gp_image *image, const Elf64_Rela *relocation,
                               struct redirection *r)
{
    const char *name = image->strings + image->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
    uintptr_t *place = (uintptr_t *)(image->info->dlpi_addr + relocation->r_offset);
    if (!is_mpi_name(name) || (uintptr_t)place % sizeof *place ||
        !gp_image_contains(image, (uintptr_t)place + sizeof *place - 1) || !*place)
        return;
    for (const struct gp_redirect *d = gp_redirects; d->entry; d++) {
        if (*place != (uintptr_t)gp_next[d->symbol])
            continue;
        char wanted[NAME_SIZE];
        spell(d->symbol, wanted);
        if (!strcmp(name, wanted) && !gp_image_write(image, place, (uintptr_t)d->entry))
            r->complete = false;
    }
}

/* Changes the references that the loader has bound already. */
static bool redirect_references(const struct gp_image *image, void *data)
{
    for (int table = 0; table < 2; table++)
        for (size_t i = 0; i < image->relocation_counts[table]; i++)
            if (ELF64_R_SYM(image->relocations[table][i].r_info))
                redirect_reference(image, &image->relocations[table][i], data);
    return false;
}

bool gp_redirect_optional(void)
{
    struct redirection r = {.complete = true};
    gp_each_image(redirect_definitions, &r);
    gp_each_image(redirect_references, &r);
    return r.complete;
}

static bool clear_weak_references(const struct gp_image *image, void *data)
{
    (void)data;
    for (size_t i = 0; i < image->relocation_counts[0]; i++) {
        const Elf64_Rela *relocation = &image->relocations[0][i];
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(relocation->r_info)];
        if (ELF64_ST_BIND(symbol->st_info) != STB_WEAK || symbol->st_shndx != SHN_UNDEF)
            continue;
        uintptr_t *place = (uintptr_t *)(image->info->dlpi_addr + relocation->r_offset);
        const char *name = image->strings + symbol->st_name;
        if (is_mpi_name(name) && gp_is_our_code(*place) && !gp_find_next(name))
            gp_image_write(image, place, 0);
    }
    return false;
}

void gp_hide_from_weak_references(void)
{
    gp_each_image(clear_weak_references, NULL);
}

struct inner_call {
    unsigned symbol;
    uintptr_t site, outer;
    bool in_io, internal;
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

static bool judge_caller(const struct gp_image *image, void *data)
{
    struct inner_call *c = data;
    if (!gp_image_contains(image, c->site))
        return false;
    const char *file = basename(image->info->dlpi_name);
    bool part_of_mpi = gp_image_contains(image, c->outer) || gp_image_defines(image, "PMPI_Init") ||
                       gp_has_prefix(file, "mca_") || gp_has_prefix(file, "libmca_");
    char name[NAME_SIZE];
    spell(c->symbol, name);
    c->internal =
        part_of_mpi && gp_image_imports(image, name) && (c->in_io || follows_direct_call(c->site));
    return true;
}

bool gp_is_internal(unsigned symbol, uintptr_t site, gp_fn outer, unsigned outer_function)
{
    if (GP_IS_PROFILING_NAME(symbol))
        return true;
    static uint64_t verdicts[1024];
    struct inner_call c = {symbol, site, (uintptr_t)outer, false, false};
    uint64_t key = gp_mix(gp_mix(site, symbol), c.outer) << 1;
    uint64_t *cached = &verdicts[gp_slot(key, 10)], verdict = gp_load(cached);
    if ((verdict | 1) != (key | 1)) {
        c.in_io = gp_has_prefix(gp_functions[outer_function].name, "File_");
        gp_each_image(judge_caller, &c);
        verdict = key | c.internal;
        gp_store(cached, verdict);
    }
    return verdict & 1;
}
