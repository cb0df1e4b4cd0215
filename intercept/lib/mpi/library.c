/* Looks up functions and variables in the profiled MPI library. Takes the loader's lock. */
#include "mpi/library.h"

#include "mpi/redirect.h"

const struct gp_provider *gp_profiled;

struct search {
    const char *name;
    uintptr_t address;
};

static bool search_library(const struct gp_image *image, void *data)
{
    struct search *s = data;
    bool is_program = image->is_program, is_library = gp_provider_is(gp_profiled, image);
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
    if (!gp_load(&gp_profiled) || !gp_each_image(search_library, &s))
        return NULL;
    const void *definition = gp_function_behind((void *)s.address, NULL);
    return definition ? (void *)definition : (void *)s.address;
}

gp_fn gp_real(unsigned function)
{
    static gp_fn known[GP_FUNCTIONS];
    if (unlikely(!gp_load(&known[function]))) {
        char name[GP_NAME_SIZE];
        gp_symbol_name(GP_SYMBOL(function, 1), name);
        gp_store(&known[function], (gp_fn)gp_find(name));
    }
    return gp_load(&known[function]);
}
