/* Leads every call of MPI to one of our entry points. The library exports no MPI name, so a program
 * finds exactly the functions that it would find without us. Instead, when an object that defines
 * some is loaded, its symbol table is changed in memory, and so is each reference that the loader
 * has bound already. Lazy binding, later objects, RTLD_DEEPBIND and dlsym on any handle all read
 * that table. Runs under the loader's lock, and allocates nothing. */
#include "mpi/redirect.h"

#include "core/self.h"

enum { INDEX_BITS = 13 };
_Static_assert(2 * GP_SYMBOLS <= 1 << INDEX_BITS, "the index stays half empty");

GP_EXTERN const char gp_entries[]; /* entry.inc */

/* By copy, and by the symbol's place in gp_symbols. */
static struct {
    uintptr_t functions[GP_SYMBOLS];
    uint8_t providers[GP_SYMBOLS];
} copies[GP_COPIES];

gp_fn gp_next[GP_NUMBERS];
static bool failed;

static uintptr_t entry_point(unsigned copy, int place)
{
    return (uintptr_t)gp_entries + (copy * GP_SYMBOLS + (unsigned)place) * GP_ENTRY_SIZE;
}

/* Returns the place in gp_symbols of the symbol with this name, or -1. */
static int place_of(const char *name)
{
    static uint16_t index[1 << INDEX_BITS]; /* 1 + a place, or 0 */
    static bool indexed;
    char known[GP_NAME_SIZE];
    if (!gp_has_prefix(name + (name[0] == 'P'), "MPI") && !gp_has_prefix(name, "mpi_"))
        return -1;
    for (int place = 0; !indexed && place < GP_SYMBOLS; place++) {
        gp_symbol_name(gp_symbols[place], known);
        size_t slot = gp_hash_slot(gp_name_hash(known), INDEX_BITS);
        while (index[slot])
            slot = (slot + 1) % GP_LENGTH(index);
        index[slot] = (uint16_t)(place + 1);
    }
    indexed = true;
    for (size_t slot = gp_hash_slot(gp_name_hash(name), INDEX_BITS); index[slot];
         slot = (slot + 1) % GP_LENGTH(index)) {
        gp_symbol_name(gp_symbols[index[slot] - 1], known);
        if (!strcmp(known, name))
            return index[slot] - 1;
    }
    return -1;
}

/* Returns the copy that stands for a function, or else a free one, or GP_COPIES. */
static unsigned copy_for(int place, uintptr_t function)
{
    for (unsigned copy = 0; copy < GP_COPIES; copy++)
        if (copies[copy].functions[place] == function)
            return copy;
    unsigned copy = 0;
    while (copy < GP_COPIES && copies[copy].functions[place])
        copy++;
    return copy;
}

static bool redirect_definitions(const struct gp_image *image, void *unused)
{
    (void)unused;
    if (image->is_program)
        return false;
    struct gp_patch patch = {.image = image};
    struct gp_provider *provider = NULL;
    enum gp_role role = gp_role_of(image);
    uintptr_t bias = image->info->dlpi_addr;
    for (uint32_t i = 0, count = gp_image_symbol_count(image); i < count; i++) {
        Elf64_Sym *symbol = &image->symbols[i];
        uintptr_t function = bias + symbol->st_value;
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_FUNC)
            continue;
        int place = place_of(image->strings + symbol->st_name);
        if (place < 0 || gp_is_our_code(function))
            continue;
        unsigned copy = copy_for(place, function);
        /* Stubs must leave room for a real library. */
        if (copy == GP_COPIES || (copy > 0 && role == GP_IS_STUB))
            continue;
        provider = provider ?: gp_provider_add(role, symbol);
        if (!provider) {
            failed = true;
            break;
        }
        copies[copy].providers[place] = (uint8_t)(provider - gp_providers);
        gp_store(&copies[copy].functions[place], function);
        if (!gp_patch_word(&patch, &symbol->st_value, entry_point(copy, place) - bias))
            failed = true;
        provider->patched_value = provider->patched->st_value;
    }
    gp_patch_end(&patch);
    return false;
}

static void redirect_reference(struct gp_patch *patch, const Elf64_Rela *relocation)
{
    int place = place_of(gp_image_name_in(patch->image, relocation));
    uintptr_t *word = place < 0 ? NULL : gp_image_bound_word(patch->image, relocation);
    if (!word)
        return;
    for (unsigned copy = 0; copy < GP_COPIES; copy++)
        if (*word == copies[copy].functions[place] &&
            !gp_patch_word(patch, word, entry_point(copy, place)))
            failed = true;
}

static bool redirect_references(const struct gp_image *image, void *unused)
{
    (void)unused;
    struct gp_patch patch = {.image = image};
    for (int table = 0; table < 2; table++)
        for (size_t i = 0; i < image->relocation_counts[table]; i++)
            if (ELF64_R_SYM(image->relocations[table][i].r_info))
                redirect_reference(&patch, &image->relocations[table][i]);
    gp_patch_end(&patch);
    return false;
}

static bool detect_mpi(const struct gp_image *image, void *found_mpi)
{
    /* Calls within the program itself would not be seen, so its definitions do not count. */
    if (!image->is_program && gp_role_of(image) != GP_FORWARDS)
        *(bool *)found_mpi = true;
    return false;
}

void gp_note_redirect_failure(void)
{
    if (gp_load(&failed) && gp_shared)
        gp_count_loss(GP_LOST_SYMBOLS);
}

void gp_redirect_loaded(size_t first)
{
    bool had_mpi = gp_first_library(), found_mpi = false;
    gp_each_image_from(first, detect_mpi, &found_mpi);
    if (had_mpi || found_mpi) {
        gp_each_image_from(had_mpi ? first : 0, redirect_definitions, NULL);
        gp_each_image_from(had_mpi ? first : 0, redirect_references, NULL);
        gp_note_redirect_failure();
    }
}

void gp_forget_unloaded(void)
{
    if (!gp_providers_check())
        return;
    for (unsigned copy = 0; copy < GP_COPIES; copy++)
        for (int place = 0; place < GP_SYMBOLS; place++)
            if (copies[copy].functions[place] &&
                !gp_providers[copies[copy].providers[place]].loaded) {
                copies[copy].functions[place] = 0;
                gp_store(&gp_next[copy << GP_SYMBOL_BITS | gp_symbols[place]], NULL);
            }
    gp_add(&gp_epoch, 1);
}

static int compare_symbols(const void *a, const void *b)
{
    return *(const uint16_t *)a - *(const uint16_t *)b;
}

const struct gp_provider *gp_definition(unsigned number, gp_fn *function)
{
    const uint16_t *symbol = bsearch(&(uint16_t){GP_SYMBOL_OF(number)}, gp_symbols, GP_SYMBOLS,
                                     sizeof *gp_symbols, compare_symbols);
    unsigned copy = number >> GP_SYMBOL_BITS;
    *function = (gp_fn)gp_load(&copies[copy].functions[symbol - gp_symbols]);
    return &gp_providers[copies[copy].providers[symbol - gp_symbols]];
}

struct naming {
    uintptr_t entry;
    const char *name;
};

static bool name_entry(const struct gp_image *image, void *data)
{
    struct naming *n = data;
    const Elf64_Sym *symbol = gp_image_defines(image, n->name);
    if (!symbol || image->info->dlpi_addr + symbol->st_value != n->entry)
        return false;
    n->name = image->strings + symbol->st_name;
    return true;
}

const void *gp_function_behind(const void *address, const char **name)
{
    size_t entry = ((uintptr_t)address - (uintptr_t)gp_entries) / GP_ENTRY_SIZE;
    if (entry >= (size_t)GP_COPIES * GP_SYMBOLS)
        return NULL;
    if (name) { /* the library's own text, which lasts */
        char spelt[GP_NAME_SIZE];
        gp_symbol_name(gp_symbols[entry % GP_SYMBOLS], spelt);
        struct naming n = {(uintptr_t)address, spelt};
        *name = gp_each_image(name_entry, &n) ? n.name : NULL;
    }
    return (const void *)gp_load(&copies[entry / GP_SYMBOLS].functions[entry % GP_SYMBOLS]);
}
