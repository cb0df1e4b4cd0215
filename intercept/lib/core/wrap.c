/* Takes the loader's lock. */
#include "core/wrap.h"

bool gp_wraps_tool;

void gp_wrap_in(struct gp_patch *patch, struct gp_replacement *s)
{
    const struct gp_image *image = patch->image;
    const Elf64_Sym *current = gp_image_defines(image, s->name);
    if (!current || ELF64_ST_TYPE(current->st_info) != STT_FUNC)
        return;
    uintptr_t bias = image->info->dlpi_addr, value = current->st_value;
    if (gp_is_our_code(bias + value))
        return;
    gp_store(&s->replaced, (const void *)(bias + value));
    for (Elf64_Sym *symbol = NULL; (symbol = gp_image_next_version(image, s->name, symbol));)
        if (symbol->st_value == value)
            gp_patch_word(patch, &symbol->st_value, (uintptr_t)s->ours - bias);
}

/* Any other library may mean something else by a name such as select, with other parameters. */
static bool is_tool(const struct gp_image *image)
{
    static const char *const linked[] = {"libasan.", "libtsan.", "libclang_rt.", "libdarshan."};
    const char *file = basename(image->info->dlpi_name), *preloaded = getenv("LD_PRELOAD");
    for (size_t i = 0; i < GP_LENGTH(linked); i++)
        if (gp_has_prefix(file, linked[i]))
            return true;
    for (const char *at = preloaded; *file && at && (at = strstr(at, file)); at++)
        if ((at == preloaded || strchr("/: ", at[-1])) && strchr(": ", at[strlen(file)]))
            return !gp_is_glibc(image);
    return false;
}

struct wrapping {
    struct gp_replacement *first, *end;
    enum gp_beside_tool beside_tool;
};

static bool wrap_first_definitions(const struct gp_image *image, void *data)
{
    const struct wrapping *w = data;
    bool in_glibc = gp_is_glibc(image), in_tool = is_tool(image);
    if (image->is_program || !(in_glibc || in_tool || w->beside_tool == GP_LEAVE_TO_TOOL))
        return false;
    struct gp_patch patch = {.image = image};
    for (struct gp_replacement *s = w->first; s < w->end; s++) {
        if (s->found || !gp_image_defines(image, s->name))
            continue;
        s->found = true;
        if (in_glibc || w->beside_tool == GP_WRAP_TOOL) {
            gp_wrap_in(&patch, s);
            gp_wraps_tool |= in_tool;
        }
    }
    gp_patch_end(&patch);
    return false;
}

void gp_wrap_glibc(struct gp_replacement *list, size_t count, enum gp_beside_tool beside_tool)
{
    gp_each_image(wrap_first_definitions, &(struct wrapping){list, list + count, beside_tool});
    gp_replace_references(0, list, count);
}

const void *gp_wrapped_by(const struct gp_replacement *list, size_t count, const void *address,
                          const char **name)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].ours == address && list[i].replaced) {
            *name = list[i].name;
            return list[i].replaced;
        }
    return NULL;
}
