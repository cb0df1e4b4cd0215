/* Gives each MPI call a site that names its whole call path. A thread remembers the paths of its
 * calls by return address and depth. One is the same again if the stack still holds the same
 * return addresses, which takes two loads for each frame to see. */
#pragma once
#include "core/self.h"
#include "core/site.h"
#include "path/walk.h"
#include "python/frames.h"

enum { GP_PATH_SLOT_BITS = 9, GP_KNOWN_PATHS = 1024, GP_KNOWN_WORDS = 16384 };

struct gp_known_path {
    uintptr_t key; /* the return address, with the count of unloads above it */
    uintptr_t stack, site;
    const struct gp_stack_word *words, *words_end;
    struct gp_known_path *next; /* in its slot */
    bool in_python;             /* the site lacks Python's frames */
};

/* A thread's own, from its first MPI call on. When either pool is used up, all is forgotten. */
struct gp_paths {
    struct gp_known_path *slots[1 << GP_PATH_SLOT_BITS]; /* the last that was used comes first */
    uint32_t known_count, word_count;
    bool busy; /* a signal's handler may call MPI too */
    struct gp_known_path known[GP_KNOWN_PATHS];
    struct gp_stack_word words[GP_KNOWN_WORDS];
    struct gp_walk walk;
    struct gp_python_stack python;
};

static inline struct gp_known_path **gp_path_slot(struct gp_paths *paths, uintptr_t return_address,
                                                  uintptr_t stack)
{
    return &paths->slots[gp_hash_slot(return_address + stack, GP_PATH_SLOT_BITS)];
}

/* Each word is read only if those before it show that it is a frame's. */
static inline bool gp_is_known_path(const struct gp_known_path *p, uintptr_t return_address,
                                    uintptr_t stack)
{
    if (unlikely(p->key != gp_until_unload(return_address)) || unlikely(p->stack != stack))
        return false;
    for (const struct gp_stack_word *w = p->words; w < p->words_end; w++)
        if (unlikely(*w->at != w->value))
            return false;
    return true;
}

uintptr_t gp_find_site(uintptr_t return_address, uintptr_t stack);

/* Returns the site of the call whose wrapper has its frame at stack, in a thread that records. */
static inline uintptr_t gp_site_of(uintptr_t return_address, uintptr_t stack)
{
    if (likely(gp_self.paths)) {
        const struct gp_known_path *p = *gp_path_slot(gp_self.paths, return_address, stack);
        if (likely(p) && likely(!p->in_python) && gp_is_known_path(p, return_address, stack))
            return p->site;
    }
    return gp_find_site(return_address, stack);
}
