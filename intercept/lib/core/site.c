/* Lists the files on the way to MPI calls. The list changes under the loader's lock, and is read
 * without one. A file that is loaded again in the same place gets its old entry back. */
#include "core/site.h"

#include <sys/auxv.h>
#include <unistd.h>

#include "core/catalog.h"
#include "core/image.h"
#include "core/self.h"

/* The tag of a site in no listed file. */
static const uintptr_t unlisted = (uintptr_t)(GP_PATH_TAG - 1) << GP_ADDRESS_BITS;

bool gp_sites_may_clash;

static struct {
    uint64_t identity;
    bool loaded;
} files[GP_MAX_MODULES];

static uint64_t identity_of(const struct gp_image *image)
{
    struct gp_extent extent = gp_image_extent(image);
    uint64_t hash =
        gp_hash(gp_hash(gp_name_hash(image->info->dlpi_name), extent.start), extent.end);
    for (size_t i = 0; i < extent.build_id_size; i++)
        hash = gp_hash(hash, (uint8_t)extent.build_id[i]);
    return hash;
}

static const struct gp_module *loaded_at(uintptr_t address)
{
    for (uint32_t i = gp_load(&gp_shared->header.modules); i-- > 0;) {
        const struct gp_module *m = &gp_shared->modules[i];
        if (address >= gp_address_of(m->start) && address < gp_address_of(m->end) &&
            gp_load(&files[i].loaded))
            return m;
    }
    return NULL;
}

/* The collector resolves links: realpath takes 4 KB of a stack that may be a coroutine's. */
static void write_path(const char *name, char *path, size_t size)
{
    if (!*name) {
        ssize_t length = readlink("/proc/self/exe", path, size - 1);
        path[length > 0 ? length : 0] = 0;
        return;
    }
    size_t used = 0;
    if (*name != '/' && getcwd(path, size - 1)) {
        used = strlen(path);
        path[used++] = '/';
    }
    gp_copy_text(path + used, size - used, name);
}

static void describe(const struct gp_image *image, uint32_t index)
{
    struct gp_extent extent = gp_image_extent(image);
    struct gp_module *m = &gp_shared->modules[index];
    uintptr_t tag = 0;
    for (const struct gp_module *other = gp_shared->modules; other < m; other++)
        if (extent.start < gp_address_of(other->end) && gp_address_of(other->start) < extent.end)
            tag = (uintptr_t)index << GP_ADDRESS_BITS;
    m->bias = tag + image->info->dlpi_addr;
    m->start = tag + extent.start;
    m->end = tag + extent.end;
    m->build_id_size = extent.build_id_size;
    for (size_t i = 0; i < m->build_id_size; i++)
        m->build_id[i] = extent.build_id[i];
    write_path(image->info->dlpi_name, m->path, sizeof m->path);
}

static bool list_file(const struct gp_image *image, void *address)
{
    if (!gp_image_contains(image, (uintptr_t)address))
        return false;
    uint64_t identity = identity_of(image);
    uint32_t i = 0, count = gp_shared->header.modules;
    while (i < count && files[i].identity != identity)
        i++;
    if (i == GP_MAX_MODULES)
        return true;
    if (i == count)
        describe(image, i);
    files[i].identity = identity;
    gp_store(&files[i].loaded, true);
    gp_store(&gp_shared->header.modules, i < count ? count : i + 1);
    return true;
}

void gp_note_site(uintptr_t site)
{
    if (site == gp_address_of(site) && !gp_load_relaxed(gp_sites_may_clash) && !loaded_at(site))
        gp_each_image(list_file, (void *)site);
}

GP_SLOW uintptr_t gp_tagged_site(uintptr_t address)
{
    const struct gp_module *m = loaded_at(address);
    if (!m && gp_each_image(list_file, (void *)address))
        m = loaded_at(address);
    if (m)
        return address + (m->start - gp_address_of(m->start));
    for (uint32_t i = 0; i < gp_load(&gp_shared->header.modules); i++)
        if (address >= gp_shared->modules[i].start && address < gp_shared->modules[i].end)
            return address | unlisted;
    return address;
}

uintptr_t gp_without_path(uintptr_t site)
{
    uint16_t number = gp_path_of(site);
    const struct gp_path *path = gp_catalog_content(&gp_shared->paths, number);
    return number ? path->site : site;
}

/* The program is listed now, before it can be deleted. */
void gp_sites_start(void)
{
    gp_sites_may_clash = false;
    gp_note_site(getauxval(AT_ENTRY));
}

static bool is_file(const struct gp_image *image, void *index)
{
    uintptr_t start = gp_address_of(gp_shared->modules[(uintptr_t)index].start);
    return gp_image_contains(image, start) &&
           identity_of(image) == files[(uintptr_t)index].identity;
}

void gp_sites_after_unload(void)
{
    if (!gp_shared)
        return;
    gp_add(&gp_shared->header.unloads, 1);
    for (uintptr_t i = 0; i < gp_shared->header.modules; i++)
        if (files[i].loaded && !gp_each_image(is_file, (void *)i)) {
            gp_store(&files[i].loaded, false);
            gp_store(&gp_sites_may_clash, true);
            gp_add(&gp_epoch, 1);
        }
}
