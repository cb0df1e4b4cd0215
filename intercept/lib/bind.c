/* Finds the real MPI functions. A process is profiled as a rank of one MPI library, the first that
 * it initialises; calls of another go straight to it. Takes the loader's lock. */
#include "bind.h"

#include "image.h"
#include "lifecycle.h"
#include "redirect.h"

_Static_assert(GP_FUNCTIONS <= GP_MAX_FUNCTIONS, "raise layout.MaxFunctions");
_Static_assert(GP_SYMBOL(GP_FUNCTIONS, 0) <= 1 << GP_SYMBOL_BITS, "raise symbolBits");

gp_fn gp_next[GP_NUMBERS];

static const struct gp_provider *profiled;

void gp_spell(unsigned number, char name[GP_NAME_SIZE])
{
    static const struct {
        char prefix[8], suffix[16];
    } spellings[] = {GP_SPELLINGS};
    unsigned i = number & ((1U << GP_SPELLING_BITS) - 1);
    char *stem = stpcpy(name, spellings[i].prefix);
    stpcpy(stpcpy(stem, gp_functions[GP_FUNCTION_OF(number)].name), spellings[i].suffix);
    if (name[0] == 'm')
        *stem += 'a' - 'A';
}

static bool is_fortran(unsigned number)
{
    enum { C_SPELLINGS = 6 };
    return number % (1U << GP_SPELLING_BITS) >= C_SPELLINGS;
}

/* A real library takes the place of a stub that was initialised before it. */
static void choose(const struct gp_provider *library)
{
    const struct gp_provider *chosen = gp_load(&profiled);
    bool replaces = chosen && chosen->role == GP_IS_STUB && library && library->role == GP_IS_MPI;
    if ((chosen && !replaces) || !gp_swap_if(&profiled, &chosen, library) || !replaces)
        return;
    for (unsigned number = 0; number < GP_NUMBERS; number++)
        if (gp_load(&gp_next[number]))
            gp_store(&gp_next[number], NULL);
    gp_start_over();
}

GP_SLOW enum gp_binding gp_bind(unsigned number, gp_fn *next)
{
    const struct gp_provider *provider = gp_definition(number, next);
    bool is_library = provider->role != GP_FORWARDS;
    /* A Fortran binding goes on to a C function, which shows whose it is. Within a call, that is
     * the library behind a translation layer. */
    if (GP_FUNCTION_OF(number) <= GP_FN_Session_init && !is_fortran(number) &&
        !(gp_load(&profiled) && gp_on_behalf_of_mpi()))
        choose(is_library ? provider : gp_first_library());
    const struct gp_provider *chosen = gp_load(&profiled);
    if (chosen && is_library && provider != chosen) {
        bool missed = provider->role == GP_IS_MPI && !is_fortran(number) && !gp_on_behalf_of_mpi();
        return missed ? GP_MISSED : GP_PASSED_ON;
    }
    if (chosen)
        gp_store(&gp_next[number], *next);
    return GP_PROFILED;
}

struct search {
    const char *name;
    bool started;
    uintptr_t address;
};

static bool search_library(const struct gp_image *image, void *data)
{
    struct search *s = data;
    bool is_program = image->is_program, is_library = gp_provider_is(profiled, image);
    const Elf64_Sym *symbol = is_program || is_library ? gp_image_defines(image, s->name) : NULL;
    /* The program may hold the live copy of one of the library's variables. */
    if (is_program && symbol && ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT)
        s->address = image->info->dlpi_addr + symbol->st_value;
    if (is_library && !(symbol && s->address))
        s->address = symbol ? image->info->dlpi_addr + symbol->st_value : 0;
    return is_library;
}

void *gp_find(const char *name)
{
    struct search s = {.name = name};
    if (!gp_load(&profiled) || !gp_each_image(search_library, &s))
        return NULL;
    const void *definition = gp_behind_entry((void *)s.address, NULL);
    return definition ? (void *)definition : (void *)s.address;
}

gp_fn gp_real(unsigned function)
{
    static gp_fn known[GP_FUNCTIONS];
    if (unlikely(!gp_load(&known[function]))) {
        char name[GP_NAME_SIZE];
        gp_spell(GP_SYMBOL(function, 1), name);
        gp_store(&known[function], (gp_fn)gp_find(name));
    }
    return gp_load(&known[function]);
}

static bool search_after_us(const struct gp_image *image, void *data)
{
    struct search *s = data;
    const Elf64_Sym *symbol = s->started ? gp_image_defines(image, s->name) : NULL;
    s->started = s->started || gp_image_is_ours(image);
    if (symbol)
        s->address = image->info->dlpi_addr + symbol->st_value;
    return symbol != NULL;
}

void *gp_find_next(const char *name)
{
    struct search s = {.name = name};
    gp_each_image(search_after_us, &s);
    return (void *)s.address;
}
