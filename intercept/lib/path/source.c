/* Numbers call paths in the catalog. A thread's first call maps memory for it, and a new return
 * address takes the loader's lock. */
#include <sys/mman.h>

#include "core/catalog.h"
#include "core/source.h"
#include "path/path.h"
#include "python/interpreter.h"

/* Returns the site of a path, or the one without it if the catalog is full. */
static uintptr_t site_in_catalog(uint64_t hash, const struct gp_path *head, const void *frames)
{
    _Static_assert(sizeof(struct gp_path_frame) == sizeof(struct gp_python_frame), "one size");
    struct gp_catalog *catalog = &gp_shared->paths;
    hash = gp_hash(hash, head->cut);
    uintptr_t number = gp_catalog_find(catalog, hash);
    if (!number) {
        size_t size = head->frames * sizeof(struct gp_path_frame);
        struct gp_path *record = gp_catalog_reserve(catalog, hash, sizeof *record + size);
        if (!record)
            return head->site;
        *record = *head;
        gp_copy_words((char *)(record + 1), frames, size);
        number = gp_catalog_publish(catalog, record);
    }
    if (!number)
        return head->site;
    return gp_address_of(head->site) | (GP_PATH_TAG | number) << GP_ADDRESS_BITS;
}

static uintptr_t site_of_walk(const struct gp_walk *w, uintptr_t return_address)
{
    if (!w->frame_count || gp_address_of(w->frames[0].site) != return_address) {
        gp_tag_site(&return_address);
        return return_address;
    }
    uint64_t hash = 0;
    for (uint32_t i = 0; i < w->frame_count; i++)
        hash = gp_hash_word(hash, w->frames[i].site);
    struct gp_path head = {w->frames[0].site, 0, (uint16_t)w->frame_count, w->cut};
    return site_in_catalog(hash, &head, w->frames);
}

/* A walk may have stopped short of the interpreter, in code that was compiled at run time. */
static bool may_be_in_python(const struct gp_walk *w)
{
    if (!gp_python_layout())
        return false;
    for (uint32_t i = 0; i < w->frame_count; i++)
        if (gp_is_in_interpreter(gp_address_of(w->frames[i].site)))
            return true;
    return w->cut;
}

static struct gp_known_path *learn_path(struct gp_paths *paths, uintptr_t return_address,
                                        uintptr_t stack)
{
    struct gp_walk *w = &paths->walk;
    uintptr_t key = gp_until_unload(return_address);
    gp_walk(w, stack);
    if (paths->known_count == GP_KNOWN_PATHS ||
        paths->word_count + w->word_count > GP_KNOWN_WORDS) {
        memset(paths->slots, 0, sizeof paths->slots);
        paths->known_count = paths->word_count = 0;
    }
    struct gp_stack_word *words = &paths->words[paths->word_count];
    for (uint32_t i = 0; i < w->word_count; i++)
        words[i] = w->words[i];
    paths->word_count += w->word_count;
    struct gp_known_path *p = &paths->known[paths->known_count++];
    *p = (struct gp_known_path){.key = key,
                                .stack = stack,
                                .site = site_of_walk(w, return_address),
                                .words = words,
                                .words_end = words + w->word_count};
    p->in_python = gp_path_of(p->site) && may_be_in_python(w);
    return p;
}

/* Returns the call's path, and puts it first in its slot. Beyond a few there, a walk is quicker. */
static const struct gp_known_path *find_path(struct gp_paths *paths, uintptr_t return_address,
                                             uintptr_t stack)
{
    enum { MOST_TRIED = 8 };
    struct gp_known_path **slot = gp_path_slot(paths, return_address, stack), **link = slot,
                         *p = NULL;
    for (int tried = 0; *link && !p && tried < MOST_TRIED; tried++) {
        if (gp_is_known_path(*link, return_address, stack)) {
            p = *link;
            *link = p->next;
        } else {
            link = &(*link)->next;
        }
    }
    if (!p)
        p = learn_path(paths, return_address, stack);
    p->next = *slot;
    return *slot = p;
}

/* The thread is in a call from the interpreter, so its frames are whole, and keep their code alive.
 * Pages that it has found readable in earlier calls are not asked about again. */
static uintptr_t with_python(struct gp_python_stack *python, uintptr_t site, uintptr_t stack)
{
    gp_read_python(python, stack);
    if (!python->count)
        return site;
    uint64_t hash = gp_hash(0, site);
    for (const struct gp_python_frame *f = python->frames; f < python->frames + python->count; f++)
        hash = gp_hash_word(hash, (uint64_t)f->code << 32 | f->instruction);
    struct gp_path head = {gp_without_path(site), gp_path_of(site), (uint16_t)python->count,
                           python->cut};
    return site_in_catalog(hash, &head, python->frames);
}

/* A later destructor of the thread may still call MPI, and nothing would unmap its paths again. */
static GP_THREAD_LOCAL bool has_ended;

static struct gp_paths *map_paths(void)
{
    GP_KEEP_ERRNO;
    void *paths = mmap(NULL, sizeof(struct gp_paths), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return paths == MAP_FAILED ? NULL : paths;
}

GP_SLOW uintptr_t gp_find_site(uintptr_t return_address, uintptr_t stack)
{
    if (!gp_self.paths && !has_ended)
        gp_self.paths = map_paths();
    struct gp_paths *paths = gp_self.paths;
    if (!paths || paths->busy) {
        gp_tag_site(&return_address);
        return return_address;
    }
    paths->busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    const struct gp_known_path *p = find_path(paths, return_address, stack);
    uintptr_t site = p->in_python ? with_python(&paths->python, p->site, stack) : p->site;
    gp_store(&paths->busy, false);
    return site;
}

static void unmap_paths(void)
{
    struct gp_paths *paths = gp_self.paths;
    has_ended = true;
    gp_store(&gp_self.paths, NULL);
    if (paths)
        munmap(paths, sizeof *paths);
}

/* Its sites are those of the parent's catalog. */
static void forked(bool may_record_later)
{
    (void)may_record_later;
    gp_self.paths = NULL;
}

const struct gp_source gp_path_source = {.forked = forked, .thread_ends = unmap_paths};
