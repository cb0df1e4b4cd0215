#pragma once
#include "path/rule.h"

/* A word of the stack that a walk has relied on. */
struct gp_stack_word {
    const uintptr_t *at;
    uintptr_t value;
};

enum { GP_RULE_BITS = 11 };

/* The result of a thread's last walk, and the rules that its walks have found. */
struct gp_walk {
    uint32_t frame_count, word_count;
    bool cut;
    struct gp_path_frame frames[GP_MAX_PATH_FRAMES];
    /* Any stack that has these words, and the wrapper in the same place, has the same frames. */
    struct gp_stack_word words[3 * GP_MAX_PATH_FRAMES];

    struct gp_known_rule {
        uintptr_t key; /* the return address, with the count of unloads above it */
        uintptr_t site;
        struct gp_rule rule;
    } rules[1 << GP_RULE_BITS];
};

/* Finds the frames above the wrapper whose frame is at an address. There are none if that is not on
 * the thread's own stack. */
void gp_walk(struct gp_walk *w, uintptr_t stack);
