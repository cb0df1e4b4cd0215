/* Follows the frames of the calling thread. A signal can find them half made, so any pointer may be
 * garbage. Safe in a signal handler: takes no lock, allocates nothing and writes nothing of the
 * interpreter's. */
#include "python/frames.h"

#include <pthread.h>

#include "core/self.h"
#include "python/code.h"
#include "python/interpreter.h"
#include "python/keys.h"

/* No layout has a field of a frame, or of the C frame of a call of the interpreter, beyond these.
 */
enum { OLD_FRAME_SIZE = 108, FRAME_SIZE = 80, CFRAME_SIZE = 24 };

/* Returns where the first bytes of a structure can be read until the next call, or 0.
 * As the interpreter ends, the main thread unmaps the other threads' states and frames, whatever
 * those are doing. So they read copies. A frame's callers mostly lie just below it. */
static uintptr_t view_of(struct gp_python_stack *s, uintptr_t address, size_t size)
{
    if (gp_self.thread->tid == gp_shared->header.pid)
        return gp_is_structure(&s->pages_of_frames, address, size) ? address : 0;
    if (!address || address % sizeof address || address + size < address)
        return 0;
    if (address < s->copy_start || address + size > s->copy_end) {
        size_t below = gp_min(sizeof s->copy - size, address % GP_SMALLEST_PAGE) & -sizeof address;
        s->copy_start = address - below;
        s->copy_end = 0;
        if (!gp_copy_if_mapped(s->copy, s->copy_start, below + size, gp_self.thread->tid))
            return 0;
        s->copy_end = address + size;
    }
    return (uintptr_t)s->copy + (address - s->copy_start);
}

static uintptr_t view_of_own_state(struct gp_python_stack *s, const struct gp_python_layout *l,
                                   uintptr_t state)
{
    uintptr_t view = view_of(s, state, l->thread_id + sizeof state);
    return view && GP_FIELD(uintptr_t, view, l->thread_id) == pthread_self() ? view : 0;
}

/* Returns a view of the thread's PyThreadState, which the interpreter keeps under a key of
 * pthread's. Where it notes that key differs between releases, so we look for it. */
static uintptr_t thread_state(struct gp_python_stack *s, const struct gp_python_layout *l)
{
    static pthread_key_t known;
    struct gp_thread *t = gp_self.thread;
    uintptr_t state = gp_peek_at_key(gp_load(&known));
    uintptr_t view = state == t->python_state ? view_of_own_state(s, l, state) : 0;
    if (likely(view))
        return view;
    t->python_owner = pthread_self();
    for (pthread_key_t key = 0; key < GP_PEEKED_KEYS; key++) {
        state = gp_peek_at_key(key);
        /* Other keys lead anywhere, so no page is trusted. */
        if (!state ||
            gp_readable_size(state, l->thread_id + sizeof state) < l->thread_id + sizeof state)
            continue;
        view = view_of_own_state(s, l, state);
        if (view) {
            gp_store(&known, key);
            t->python_state = state;
            return view;
        }
    }
    return t->python_state = 0;
}

/* Without the global lock, each thread may run a copy of the bytecode. */
static uintptr_t bytecode_of(const struct gp_python_layout *l, struct gp_readable *r,
                             uintptr_t frame, uintptr_t code)
{
    uint32_t copy = l->frame_copy ? GP_FIELD(uint32_t, frame, l->frame_copy) : 0;
    if (!copy)
        return code + l->code_bytecode;
    uintptr_t entry = GP_FIELD(uintptr_t, code, l->code_copies) + (1 + (size_t)copy) * sizeof code;
    return gp_is_structure(r, entry, sizeof entry) ? GP_FIELD(uintptr_t, entry, 0) : 0;
}

/* A frame that has not started is at its first instruction. */
static uint32_t instruction_of(const struct gp_python_layout *l, struct gp_readable *r,
                               uintptr_t frame, uintptr_t code)
{
    if (l->code_bytecode)
        return (uint32_t)gp_sub_or_zero(GP_FIELD(uintptr_t, frame, l->frame_instruction),
                                        bytecode_of(l, r, frame, code));
    int32_t index = GP_FIELD(int32_t, frame, l->frame_instruction);
    return index < 0 ? 0 : (uint32_t)index * (l->minor == 9 ? 1 : 2);
}

static bool add_frame(struct gp_python_stack *s, const struct gp_python_layout *l, uintptr_t frame)
{
    enum { TAG = 3 }; /* since 3.14, the low bits say how the reference is counted */
    uintptr_t code = GP_FIELD(uintptr_t, frame, l->frame_code) & ~(uintptr_t)TAG;
    struct gp_python_frame *f = &s->frames[s->count];
    if (s->count == GP_MAX_PYTHON_FRAMES || !gp_number_code(l, &s->pages_of_code, code, &f->code))
        return false;
    f->instruction = instruction_of(l, &s->pages_of_frames, frame, code);
    f->height = 0;
    s->count++;
    return true;
}

/* The frames since the last such call are run by the native frame that holds an address. */
static void set_heights(struct gp_python_stack *s, uintptr_t address, uintptr_t base)
{
    if (!gp_on_own_stack(address) || !gp_on_own_stack(base))
        return;
    for (uint32_t i = s->count; i > 0 && !s->frames[i - 1].height; i--)
        s->frames[i - 1].height = gp_max(gp_sub_or_zero(address, base), 1);
}

static uintptr_t field_of_cframe(struct gp_readable *r, uintptr_t cframe, size_t offset)
{
    return gp_is_structure(r, cframe, CFRAME_SIZE) ? GP_FIELD(uintptr_t, cframe, offset) : 0;
}

/* Each call of the interpreter from C leaves a mark on the native stack: since 3.12 a frame of its
 * own, and in 3.10 and 3.11 a CFrame. */
void gp_read_python(struct gp_python_stack *s, uintptr_t base)
{
    enum { OWNED_BY_C = 3 };
    const struct gp_python_layout *l = gp_python_layout();
    struct gp_readable *r = &s->pages_of_frames;
    s->count = 0;
    s->cut = false;
    s->copy_start = s->copy_end = 0;
    uintptr_t state = l ? thread_state(s, l) : 0;
    if (!state)
        return;
    uintptr_t cframe = l->thread_cframe ? GP_FIELD(uintptr_t, state, l->thread_cframe) : 0;
    uintptr_t frame = l->thread_frame ? GP_FIELD(uintptr_t, state, l->thread_frame)
                                      : field_of_cframe(r, cframe, l->cframe_frame);
    for (int steps = 0; frame; steps++) {
        uintptr_t view = view_of(s, frame, l->code_bytecode ? FRAME_SIZE : OLD_FRAME_SIZE);
        s->cut = !view || steps == 2 * GP_MAX_PYTHON_FRAMES;
        if (s->cut)
            return;
        if (l->frame_owner && GP_FIELD(uint8_t, view, l->frame_owner) >= OWNED_BY_C) {
            set_heights(s, frame, base);
        } else if (!add_frame(s, l, view)) {
            s->cut = true;
            return;
        } else if (l->frame_is_entry ? GP_FIELD(uint8_t, view, l->frame_is_entry)
                                     : l->minor == 10) {
            set_heights(s, cframe, base);
            cframe = field_of_cframe(r, cframe, l->cframe_back);
        }
        frame = GP_FIELD(uintptr_t, view, l->frame_back);
    }
}
