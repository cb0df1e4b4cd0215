/* Reads the tables of loaded ELF objects. dlsym would miss objects loaded
 * RTLD_LOCAL, overwrite the program's dlerror, and not say where a symbol's
 * entry is. Takes the loader's lock, so not for signal handlers. */
#include "image.h"

#include <sys/mman.h>
#include <unistd.h>

struct visitor {
    bool (*visit)(const struct gp_image *, void *);
    void *data;
};

/* glibc has already added the load bias to most dynamic entries; musl and the vDSO have not. */
static void *dynamic_pointer(const struct dl_phdr_info *info, Elf64_Addr value)
{
    return (void *)(value < info->dlpi_addr ? value + info->dlpi_addr : value);
}

static void read_dynamic(struct gp_image *image, const Elf64_Dyn *d)
{
    for (; d->d_tag != DT_NULL; d++) {
        void *p = dynamic_pointer(image->info, d->d_un.d_ptr);
        switch (d->d_tag) {
        case DT_SYMTAB: image->symbols = p; break;
        case DT_STRTAB: image->strings = p; break;
        case DT_GNU_HASH: image->gnu_hash = p; break;
        case DT_HASH: image->sysv_hash = p; break;
        case DT_VERSYM: image->versions = p; break;
        case DT_RELA: image->relocations[0] = p; break;
        case DT_JMPREL: image->relocations[1] = p; break;
        case DT_RELASZ: image->relocation_counts[0] = d->d_un.d_val / sizeof(Elf64_Rela); break;
        case DT_PLTRELSZ: image->relocation_counts[1] = d->d_un.d_val / sizeof(Elf64_Rela); break;
        default: break;
        }
    }
}

static int visit_object(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct visitor *v = data;
    struct gp_image image = {.info = info};
    (void)size;
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            read_dynamic(&image, (const Elf64_Dyn *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr));
    return v->visit(&image, v->data);
}

bool gp_each_image(bool (*visit)(const struct gp_image *, void *), void *data)
{
    GP_KEEP_ERRNO;
    struct visitor v = {visit, data};
    return dl_iterate_phdr(visit_object, &v) != 0;
}

static const Elf64_Phdr *segment_at(const struct gp_image *image, uint32_t type, uintptr_t address)
{
    for (int i = 0; i < image->info->dlpi_phnum; i++) {
        const Elf64_Phdr *p = &image->info->dlpi_phdr[i];
        if (p->p_type == type && address - (image->info->dlpi_addr + p->p_vaddr) < p->p_memsz)
            return p;
    }
    return NULL;
}

bool gp_image_contains(const struct gp_image *image, uintptr_t address)
{
    return segment_at(image, PT_LOAD, address) != NULL;
}

static bool is_definition(const struct gp_image *image, uint32_t i, const char *name)
{
    const Elf64_Sym *s = &image->symbols[i];
    bool old_version = image->versions && (image->versions[i] & 0x8000);
    return s->st_shndx != SHN_UNDEF && !old_version && !strcmp(image->strings + s->st_name, name);
}

static Elf64_Sym *find_gnu(const struct gp_image *image, const char *name)
{
    uint32_t h = 5381;
    for (const char *p = name; *p; p++)
        h = h * 33 + (unsigned char)*p;
    uint32_t bucket_count = image->gnu_hash[0], first = image->gnu_hash[1];
    const uint32_t *buckets = image->gnu_hash + 4 + 2 * (size_t)image->gnu_hash[2];
    const uint32_t *chain = buckets + bucket_count;
    uint32_t i = bucket_count ? buckets[h % bucket_count] : 0;
    if (!i)
        return NULL;
    for (;; i++) {
        if ((chain[i - first] | 1) == (h | 1) && is_definition(image, i, name))
            return &image->symbols[i];
        if (chain[i - first] & 1)
            return NULL;
    }
}

static Elf64_Sym *find_sysv(const struct gp_image *image, const char *name)
{
    uint32_t h = 0;
    for (const char *p = name; *p; p++) {
        h = (h << 4) + (unsigned char)*p;
        h = (h ^ ((h & 0xf0000000) >> 24)) & 0x0fffffff;
    }
    uint32_t bucket_count = image->sysv_hash[0];
    const uint32_t *buckets = image->sysv_hash + 2, *chain = buckets + bucket_count;
    for (uint32_t i = bucket_count ? buckets[h % bucket_count] : 0; i; i = chain[i])
        if (is_definition(image, i, name))
            return &image->symbols[i];
    return NULL;
}

Elf64_Sym *gp_image_defines(const struct gp_image *image, const char *name)
{
    if (!image->symbols || !image->strings)
        return NULL;
    if (image->gnu_hash)
        return find_gnu(image, name);
    return image->sysv_hash ? find_sysv(image, name) : NULL;
}

bool gp_image_imports(const struct gp_image *image, const char *name)
{
    for (int table = 0; table < 2; table++)
        for (size_t i = 0; i < image->relocation_counts[table]; i++) {
            size_t symbol = ELF64_R_SYM(image->relocations[table][i].r_info);
            if (symbol && !strcmp(image->strings + image->symbols[symbol].st_name, name))
                return true;
        }
    return false;
}

bool gp_image_write(const struct gp_image *image, uintptr_t *place, uintptr_t value)
{
    uintptr_t page_size = (uintptr_t)sysconf(_SC_PAGESIZE), page = (uintptr_t)place & -page_size;
    const Elf64_Phdr *load = segment_at(image, PT_LOAD, (uintptr_t)place);
    if (!load)
        return false;
    int protection = PROT_READ | (load->p_flags & PF_W ? PROT_WRITE : 0) |
                     (load->p_flags & PF_X ? PROT_EXEC : 0);
    /* The loader protects the pages whose last byte lies in the RELRO segment. */
    if (segment_at(image, PT_GNU_RELRO, page + page_size - 1))
        protection &= ~PROT_WRITE;
    bool locked = !(protection & PROT_WRITE);
    if (locked && mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return false;
    gp_store(place, value);
    if (locked)
        mprotect((void *)page, page_size, protection);
    return true;
}

static void read_build_id(const char *notes, size_t size, size_t align, struct gp_module *module)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *n = (const Elf64_Nhdr *)(notes + at);
        size_t content = (at + sizeof *n + n->n_namesz + align - 1) & -align;
        at = (content + n->n_descsz + align - 1) & -align;
        if (at <= size && n->n_type == NT_GNU_BUILD_ID && n->n_namesz == 4 &&
            !memcmp(n + 1, "GNU", 4) && n->n_descsz <= sizeof module->build_id) {
            memcpy(module->build_id, notes + content, n->n_descsz);
            module->build_id_size = n->n_descsz;
        }
    }
}

void gp_image_describe(const struct gp_image *image, struct gp_module *module)
{
    const struct dl_phdr_info *info = image->info;
    module->bias = info->dlpi_addr;
    module->start = UINT64_MAX;
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *p = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + p->p_vaddr;
        if (p->p_type == PT_NOTE && gp_image_contains(image, start))
            read_build_id((const char *)start, p->p_memsz, p->p_align == 8 ? 8 : 4, module);
        if (p->p_type != PT_LOAD)
            continue;
        if (start < module->start)
            module->start = start;
        if (start + p->p_memsz > module->end)
            module->end = start + p->p_memsz;
    }
    char *path = realpath(info->dlpi_name[0] ? info->dlpi_name : "/proc/self/exe", NULL);
    gp_copy_text(module->path, sizeof module->path, path ? path : info->dlpi_name);
    free(path);
}
