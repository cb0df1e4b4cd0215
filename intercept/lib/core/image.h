#pragma once
#include <link.h>

#include "core/base.h"

/* A loaded ELF object's dynamic tables. Valid inside dl_iterate_phdr only. */
struct gp_image {
    const struct dl_phdr_info *info;
    bool is_program;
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
/* The same from some place in that order on. Returns how many objects it has passed or visited. */
size_t gp_each_image_from(size_t first, bool (*visit)(const struct gp_image *, void *), void *data);

bool gp_image_contains(const struct gp_image *image, uintptr_t address);
bool gp_image_is_ours(const struct gp_image *image);

uint32_t gp_name_hash(const char *name);
uint32_t gp_image_symbol_count(const struct gp_image *image);
/* Returns the symbol by which the image defines name, or NULL. */
Elf64_Sym *gp_image_defines(const struct gp_image *image, const char *name);
/* The same for each version of the name in turn, old ones too. The first comes after NULL. */
Elf64_Sym *gp_image_next_version(const struct gp_image *image, const char *name,
                                 const Elf64_Sym *after);
/* Returns the address of the first definition of a name in a loaded object, or NULL. */
void *gp_first_definition(const char *name, bool also_in_program);
/* Returns the word that a relocation has bound to a symbol, or NULL if it is of another kind. */
uintptr_t *gp_image_bound_word(const struct gp_image *image, const Elf64_Rela *relocation);
const char *gp_image_name_in(const struct gp_image *image, const Elf64_Rela *relocation);
bool gp_image_imports(const struct gp_image *image, const char *name);
bool gp_image_imports_prefix(const struct gp_image *image, const char *prefix);

/* Changes to words of an image, even where it is read-only. One page at a time stays writable. */
struct gp_patch {
    const struct gp_image *image;
    uintptr_t page; /* or 0 */
    int protection; /* to restore there */
};

bool gp_patch_word(struct gp_patch *patch, uintptr_t *place, uintptr_t value);
void gp_patch_end(struct gp_patch *patch);

/* Where an image is loaded, and which build it is. */
struct gp_extent {
    uintptr_t start, end;
    const char *build_id;
    size_t build_id_size;
};

struct gp_extent gp_image_extent(const struct gp_image *image);

static inline bool gp_is_our_code(uintptr_t address)
{
    GP_EXTERN const char __ehdr_start[], __etext[]; /* from the linker */
    return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
}
