/* Unwinds the calling thread. It reads only the thread's own stack, above the stack pointer.
 * A return address that the thread has not met before takes the loader's lock. */
#include "path/walk.h"

#include <sys/auxv.h>

#include "core/image.h"
#include "core/self.h"
#include "core/site.h"

struct frame {
    uintptr_t pc, sp, fp;
    /* Where fp was saved: NULL while it is the register's, or once a walk has relied on it. */
    const uintptr_t *fp_from;
    bool fp_lost;
};

static GP_SLOW void learn(struct gp_known_rule *known, uintptr_t pc, uintptr_t key)
{
    known->site = pc;
    if (gp_find_rule(pc - 1, &known->rule) && !gp_is_our_code(pc)) {
        gp_tag_site(&known->site);
        gp_note_site(known->site);
    }
    /* An old glibc gives the program's entry no rules on arm64. */
    enum { ENTRY_SIZE = 64 };
    if (known->rule.base == GP_STUCK && pc - getauxval(AT_ENTRY) < ENTRY_SIZE)
        known->rule.base = GP_AT_ROOT;
    known->key = key;
}

static const struct gp_known_rule *rule_for(struct gp_walk *w, uintptr_t pc)
{
    uintptr_t key = gp_until_unload(pc);
    struct gp_known_rule *known = &w->rules[gp_hash_slot(pc, GP_RULE_BITS)];
    if (unlikely(known->key != key))
        learn(known, pc, key);
    return known;
}

static bool is_above(const struct frame *f, uintptr_t address)
{
    return address >= f->sp && address < gp_self.stack_high && address % sizeof address == 0;
}

static uintptr_t rely_on(struct gp_walk *w, const uintptr_t *at)
{
    w->words[w->word_count++] = (struct gp_stack_word){at, *at};
    return *at;
}

/* Turns a frame into its caller's, and relies on at most three words. */
static bool step(struct gp_walk *w, struct frame *f, const struct gp_rule *rule)
{
    if (rule->base != GP_FROM_SP) {
        if (rule->base < GP_FROM_SP || f->fp_lost)
            return false;
        if (f->fp_from)
            rely_on(w, f->fp_from);
        f->fp_from = NULL;
    }
    uintptr_t cfa = (rule->base == GP_FROM_SP ? f->sp : f->fp) + (uintptr_t)rule->cfa_offset;
    if (rule->base == GP_BEHIND_FP) {
        if (!is_above(f, cfa))
            return false;
        cfa = rely_on(w, (const uintptr_t *)cfa);
    }
    uintptr_t return_at = cfa + (uintptr_t)rule->return_offset;
    if (cfa <= f->sp || !is_above(f, return_at))
        return false;
    if (rule->saved != GP_UNCHANGED) {
        uintptr_t at = (rule->saved == GP_AT_CFA ? cfa : f->fp) + (uintptr_t)rule->fp_offset;
        f->fp_lost = rule->saved == GP_LOST || !is_above(f, at);
        f->fp_from = (const uintptr_t *)at;
        f->fp = f->fp_lost ? 0 : *f->fp_from;
    }
    f->pc = gp_address_of(rely_on(w, (const uintptr_t *)return_at)); /* arm64 may sign it */
    f->sp = cfa;
    return true;
}

static GP_INLINE struct frame this_frame(void)
{
    struct frame f = {0};
#ifdef __x86_64__
    __asm__ volatile("lea 0(%%rip), %0; mov %%rsp, %1; mov %%rbp, %2"
                     : "=a"(f.pc), "=c"(f.sp), "=d"(f.fp)::"memory");
#else
    __asm__ volatile("mov %2, x29; mov %1, sp; adr %0, 1f; 1:"
                     : "=r"(f.pc), "=r"(f.sp), "=r"(f.fp)::"x30", "memory");
#endif
    return f;
}

GP_SLOW void gp_walk(struct gp_walk *w, uintptr_t stack)
{
    struct frame f = this_frame();
    w->frame_count = w->word_count = 0;
    w->cut = true;
    if (!gp_on_own_stack(f.sp))
        return;
    for (; f.sp <= stack; w->word_count = 0)
        if (!step(w, &f, &rule_for(w, f.pc)->rule))
            return;
    for (int depth = 0; depth < GP_MAX_PATH_FRAMES; depth++) {
        const struct gp_known_rule *known = rule_for(w, f.pc);
        if (!gp_is_our_code(f.pc))
            w->frames[w->frame_count++] = (struct gp_path_frame){known->site, f.sp - stack};
        if (known->rule.base == GP_AT_ROOT) {
            /* The two outermost frames start a thread or the program, and never change. */
            w->word_count = (uint32_t)gp_sub_or_zero(w->word_count, 2);
            w->cut = false;
        }
        if (!step(w, &f, &known->rule))
            return;
    }
}
