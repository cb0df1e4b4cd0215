/* Puts a function of ours in the place of glibc's, in the way that mpi/redirect.c has for MPI. That
 * reaches libraries which look in libc first, as under RTLD_DEEPBIND, and leaves alone those that
 * have a function of that name themselves. Takes the loader's lock. */
#include "core/replace.h"

bool gp_is_glibc(const struct gp_image *image)
{
    const char *file = basename(image->info->dlpi_name);
    return gp_has_prefix(file, "libc.so") || gp_has_prefix(file, "libpthread.so") ||
           gp_has_prefix(file, "libdl.so");
}

static void replace_every_version(const struct gp_image *image, const struct gp_replacement *s)
{
    struct gp_patch patch = {.image = image};
    for (Elf64_Sym *symbol = NULL; (symbol = gp_image_next_version(image, s->name, symbol));)
        gp_patch_word(&patch, &symbol->st_value, (uintptr_t)s->ours - image->info->dlpi_addr);
    gp_patch_end(&patch);
}

struct search {
    struct gp_replacement *replacement;
    bool after_us;
};

static bool replace_definition(const struct gp_image *image, void *data)
{
    struct search *s = data;
    const Elf64_Sym *symbol = s->after_us ? gp_image_defines(image, s->replacement->name) : NULL;
    s->after_us = s->after_us || gp_image_is_ours(image);
    if (!symbol)
        return false;
    /* A tool that we forward to would find us again when it looks for the next definition. */
    if (!gp_is_glibc(image))
        return true;
    if (!s->replacement->replaced)
        s->replacement->replaced = (const void *)(image->info->dlpi_addr + symbol->st_value);
    replace_every_version(image, s->replacement);
    return false;
}

struct list {
    const struct gp_replacement *first, *end;
    uint64_t filter[64]; /* a bit for each replaced address, so that most words need no search */
};

static size_t filter_bit(uintptr_t address)
{
    return gp_hash_slot(address, 12);
}

static bool replace_references(const struct gp_image *image, void *data)
{
    const struct list *list = data;
    if (gp_is_glibc(image) || gp_image_is_ours(image))
        return false;
    struct gp_patch patch = {.image = image};
    for (int table = 0; table < 2; table++)
        for (size_t i = 0; i < image->relocation_counts[table]; i++) {
            uintptr_t *word = gp_image_bound_word(image, &image->relocations[table][i]);
            if (!word || !(list->filter[filter_bit(*word) / 64] >> filter_bit(*word) % 64 & 1))
                continue;
            for (const struct gp_replacement *s = list->first; s < list->end; s++)
                if (*word == (uintptr_t)s->replaced &&
                    !strcmp(gp_image_name_in(image, &image->relocations[table][i]), s->name))
                    gp_patch_word(&patch, word, (uintptr_t)s->ours);
        }
    gp_patch_end(&patch);
    return false;
}

void gp_replace_references(size_t first_image, const struct gp_replacement *list, size_t count)
{
    struct list all = {.first = list, .end = list + count};
    for (size_t i = 0; i < count; i++) {
        size_t bit = filter_bit((uintptr_t)list[i].replaced);
        all.filter[bit / 64] |= (uint64_t)1 << bit % 64;
    }
    gp_each_image_from(first_image, replace_references, &all);
}

void gp_replace_in_glibc(struct gp_replacement *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        gp_each_image(replace_definition, &(struct search){.replacement = &list[i]});
    gp_replace_references(0, list, count);
}

static bool replace_in_first(const struct gp_image *image, void *replacement)
{
    replace_every_version(image, replacement);
    return true;
}

void gp_replace_in_program(const char *name, const void *ours)
{
    gp_each_image(replace_in_first, &(struct gp_replacement){.name = name, .ours = ours});
}
