#pragma once
#include <link.h>

#include "base.h"

/* A loaded ELF object's dynamic tables. Valid inside dl_iterate_phdr only. */
struct gp_image {
    const struct dl_phdr_info *info;
    Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const uint16_t *versions;
    const Elf64_Rela *relocations[2];
    size_t relocation_counts[2];
};

/* Calls visit for each loaded object, in load order, until it returns true.
 * The loader's lock is held meanwhile. */
bool gp_each_image(bool (*visit)(const struct gp_image *, void *), void *data);

bool gp_image_contains(const struct gp_image *image, uintptr_t address);
/* Returns the symbol by which the image defines name, or NULL. */
Elf64_Sym *gp_image_defines(const struct gp_image *image, const char *name);
bool gp_image_imports(const struct gp_image *image, const char *name);
/* Stores a word in the image, even where it is read-only. */
bool gp_image_write(const struct gp_image *image, uintptr_t *place, uintptr_t value);
/* Fills in where the image is loaded and which file it came from. */
void gp_image_describe(const struct gp_image *image, struct gp_module *module);
