/* Reads the tables of loaded ELF objects. dlsym would miss objects loaded
 * RTLD_LOCAL, overwrite the program's dlerror, and not say where a symbol's
 * entry is. Takes the loader's lock, so not for signal handlers. */
#include "core/image.h"

#include <sys/auxv.h>
#include <sys/mman.h>

struct visitor {
    bool (*visit)(const struct gp_image *, void *);
    void *data;
    size_t first, count;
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
    struct visitor *v = data;
    (void)size;
    if (v->count++ < v->first)
        return 0;
    struct gp_image image = {.info = info, .is_program = v->count == 1};
    for (int i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            read_dynamic(&image, (const Elf64_Dyn *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr));
    return v->visit(&image, v->data);
}

bool gp_each_image(bool (*visit)(const struct gp_image *, void *), void *data)
{
    GP_KEEP_ERRNO;
    return dl_iterate_phdr(visit_object, &(struct visitor){visit, data, 0, 0}) != 0;
}

size_t gp_each_image_from(size_t first, bool (*visit)(const struct gp_image *, void *), void *data)
{
    GP_KEEP_ERRNO;
    struct visitor v = {visit, data, first, 0};
    dl_iterate_phdr(visit_object, &v);
    return v.count;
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

bool gp_image_is_ours(const struct gp_image *image)
{
    return gp_image_contains(image, (uintptr_t)&gp_shared);
}

uint32_t gp_name_hash(const char *name)
{
    uint32_t h = 5381;
    for (const char *p = name; *p; p++)
        h = h * 33 + (unsigned char)*p;
    return h;
}

static const uint32_t *gnu_buckets(const struct gp_image *image)
{
    return image->gnu_hash + 4 + 2 * (size_t)image->gnu_hash[2];
}

/* A symbol's hash, whose lowest bit marks the last of its bucket. */
static uint32_t gnu_chain(const struct gp_image *image, uint32_t symbol)
{
    return gnu_buckets(image)[image->gnu_hash[0] + symbol - image->gnu_hash[1]];
}

uint32_t gp_image_symbol_count(const struct gp_image *image)
{
    if (!image->symbols || !image->strings)
        return 0;
    if (!image->gnu_hash)
        return image->sysv_hash ? image->sysv_hash[1] : 0;
    uint32_t last = 0;
    for (uint32_t bucket = image->gnu_hash[0]; bucket-- > 0 && !last;)
        last = gnu_buckets(image)[bucket];
    while (last && !(gnu_chain(image, last) & 1))
        last++;
    return last ? last + 1 : 0;
}

static bool is_definition(const struct gp_image *image, uint32_t i, const char *name)
{
    const Elf64_Sym *s = &image->symbols[i];
    return s->st_shndx != SHN_UNDEF && !strcmp(image->strings + s->st_name, name);
}

/* These return the first definition in the name's bucket after symbol i, or from its start if i is
 * 0. They return 0 if there is none. */
static uint32_t find_gnu(const struct gp_image *image, const char *name, uint32_t i)
{
    uint32_t h = gp_name_hash(name), bucket_count = image->gnu_hash[0];
    if (i)
        i = gnu_chain(image, i) & 1 ? 0 : i + 1;
    else if (bucket_count)
        i = gnu_buckets(image)[h % bucket_count];
    for (; i; i = gnu_chain(image, i) & 1 ? 0 : i + 1)
        if ((gnu_chain(image, i) | 1) == (h | 1) && is_definition(image, i, name))
            break;
    return i;
}

static uint32_t find_sysv(const struct gp_image *image, const char *name, uint32_t i)
{
    uint32_t h = 0;
    for (const char *p = name; *p; p++) {
        h = (h << 4) + (unsigned char)*p;
        h = (h ^ ((h & 0xf0000000) >> 24)) & 0x0fffffff;
    }
    uint32_t bucket_count = image->sysv_hash[0];
    const uint32_t *buckets = image->sysv_hash + 2, *chain = buckets + bucket_count;
    if (i)
        i = chain[i];
    else if (bucket_count)
        i = buckets[h % bucket_count];
    while (i && !is_definition(image, i, name))
        i = chain[i];
    return i;
}

Elf64_Sym *gp_image_next_version(const struct gp_image *image, const char *name,
                                 const Elf64_Sym *after)
{
    if (!image->symbols || !image->strings || !(image->gnu_hash || image->sysv_hash))
        return NULL;
    uint32_t i = after ? (uint32_t)(after - image->symbols) : 0;
    i = image->gnu_hash ? find_gnu(image, name, i) : find_sysv(image, name, i);
    return i ? &image->symbols[i] : NULL;
}

Elf64_Sym *gp_image_defines(const struct gp_image *image, const char *name)
{
    enum { OLD_VERSION = 0x8000 };
    Elf64_Sym *s = gp_image_next_version(image, name, NULL);
    while (s && image->versions && image->versions[s - image->symbols] & OLD_VERSION)
        s = gp_image_next_version(image, name, s);
    return s;
}

struct search {
    const char *name;
    bool also_in_program;
    uintptr_t address;
};

static bool find_definition(const struct gp_image *image, void *data)
{
    struct search *s = data;
    const Elf64_Sym *symbol = gp_image_defines(image, s->name);
    if (symbol && (s->also_in_program || !image->is_program))
        s->address = image->info->dlpi_addr + symbol->st_value;
    return s->address != 0;
}

void *gp_first_definition(const char *name, bool also_in_program)
{
    struct search s = {name, also_in_program, 0};
    gp_each_image(find_definition, &s);
    return (void *)s.address;
}

uintptr_t *gp_image_bound_word(const struct gp_image *image, const Elf64_Rela *relocation)
{
    uintptr_t *word = (uintptr_t *)(image->info->dlpi_addr + relocation->r_offset);
    if (!ELF64_R_SYM(relocation->r_info) || (uintptr_t)word % sizeof *word ||
        !gp_image_contains(image, (uintptr_t)word + sizeof *word - 1))
        return NULL;
    return *word ? word : NULL;
}

const char *gp_image_name_in(const struct gp_image *image, const Elf64_Rela *relocation)
{
    return image->strings + image->symbols[ELF64_R_SYM(relocation->r_info)].st_name;
}

static bool imports(const struct gp_image *image, const char *text, size_t length)
{
    for (int table = 0; table < 2; table++)
        for (size_t i = 0; i < image->relocation_counts[table]; i++)
            if (!strncmp(gp_image_name_in(image, &image->relocations[table][i]), text, length))
                return true;
    return false;
}

bool gp_image_imports(const struct gp_image *image, const char *name)
{
    return imports(image, name, strlen(name) + 1);
}

bool gp_image_imports_prefix(const struct gp_image *image, const char *prefix)
{
    return imports(image, prefix, strlen(prefix));
}

static uintptr_t page_size(void)
{
    return getauxval(AT_PAGESZ);
}

void gp_patch_end(struct gp_patch *patch)
{
    if (patch->page)
        mprotect((void *)patch->page, page_size(), patch->protection);
    patch->page = 0;
}

static bool make_writable(struct gp_patch *patch, uintptr_t place, uintptr_t page)
{
    const Elf64_Phdr *load = segment_at(patch->image, PT_LOAD, place);
    if (!load)
        return false;
    int protection = PROT_READ | (load->p_flags & PF_W ? PROT_WRITE : 0) |
                     (load->p_flags & PF_X ? PROT_EXEC : 0);
    /* The loader protects the pages whose last byte lies in the RELRO segment. */
    if (segment_at(patch->image, PT_GNU_RELRO, page + page_size() - 1))
        protection &= ~PROT_WRITE;
    if (protection & PROT_WRITE)
        return true;
    gp_patch_end(patch);
    if (mprotect((void *)page, page_size(), protection | PROT_WRITE) != 0)
        return false;
    patch->page = page;
    patch->protection = protection;
    return true;
}

bool gp_patch_word(struct gp_patch *patch, uintptr_t *place, uintptr_t value)
{
    uintptr_t page = (uintptr_t)place & -page_size();
    if (page != patch->page && !make_writable(patch, (uintptr_t)place, page))
        return false;
    gp_store(place, value);
    return true;
}

static void find_build_id(const char *notes, size_t size, size_t align, struct gp_extent *extent)
{
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
        const Elf64_Nhdr *n = (const Elf64_Nhdr *)(notes + at);
        size_t content = (at + sizeof *n + n->n_namesz + align - 1) & -align;
        at = (content + n->n_descsz + align - 1) & -align;
        if (at <= size && n->n_type == NT_GNU_BUILD_ID && n->n_namesz == 4 &&
            !memcmp(n + 1, "GNU", 4) && n->n_descsz <= sizeof((struct gp_module *)0)->build_id) {
            extent->build_id = notes + content;
            extent->build_id_size = n->n_descsz;
        }
    }
}

struct gp_extent gp_image_extent(const struct gp_image *image)
{
    const struct dl_phdr_info *info = image->info;
    struct gp_extent extent = {.start = UINTPTR_MAX};
    for (int i = 0; i < info->dlpi_phnum; i++) {
        const Elf64_Phdr *p = &info->dlpi_phdr[i];
        uintptr_t start = info->dlpi_addr + p->p_vaddr;
        if (p->p_type == PT_NOTE && gp_image_contains(image, start))
            find_build_id((const char *)start, p->p_memsz, p->p_align == 8 ? 8 : 4, &extent);
        if (p->p_type == PT_LOAD) {
            extent.start = gp_min(extent.start, start);
            extent.end = gp_max(extent.end, start + p->p_memsz);
        }
    }
    return extent;
}
