/* Gives each MPI call a site that names its whole call path. A thread remembers the path of its
 * last call from each return address and depth. It is the same again if the stack still holds the
 * same return addresses, which takes two loads for each frame to see. */
#pragma once
#include "core/self.h"
#include "core/site.h"
#include "path/walk.h"
#include "python/frames.h"

/* The size is no power of two, which would put all of them in the same sets of a cache. */
enum { GP_KNOWN_PATH_BITS = 8, GP_KNOWN_WORDS = 66 };

struct gp_known_path {
    uintptr_t key; /* the return address, with the count of unloads above it */
    uintptr_t stack, site;
    uint32_t word_count;
    bool in_python; /* the site lacks Python's frames */
    struct gp_stack_word words[GP_KNOWN_WORDS];
};

/* A thread's own, from its first MPI call on. */
struct gp_paths {
    struct gp_known_path known[1 << GP_KNOWN_PATH_BITS];
    bool busy; /* a signal's handler may call MPI too */
    struct gp_walk walk;
    struct gp_python_stack python;
};

static inline struct gp_known_path *gp_path_slot(uintptr_t return_address, uintptr_t stack)
{
    return &gp_self.paths->known[gp_hash_slot(return_address + stack, GP_KNOWN_PATH_BITS)];
}

/* Each word is read only if those before it show that it is a frame's. */
static inline bool gp_is_known_path(const struct gp_known_path *p, uintptr_t return_address,
                                    uintptr_t stack)
{
    if (unlikely(p->key != gp_until_unload(return_address)) || unlikely(p->stack != stack))
        return false;
    for (const struct gp_stack_word *w = p->words; w < p->words + p->word_count; w++)
        if (unlikely(*w->at != w->value))
            return false;
    return true;
}

uintptr_t gp_find_site(uintptr_t return_address, uintptr_t stack);

/* Returns the site of the call whose wrapper has its frame at stack, in a thread that records. */
static inline uintptr_t gp_site_of(uintptr_t return_address, uintptr_t stack)
{
    if (likely(gp_self.paths)) {
        const struct gp_known_path *p = gp_path_slot(return_address, stack);
        if (likely(!p->in_python) && gp_is_known_path(p, return_address, stack))
            return p->site;
    }
    return gp_find_site(return_address, stack);
}
