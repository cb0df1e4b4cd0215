/* Reads the loaded .eh_frame, as the C++ runtime would for an exception. Of the registers it
 * follows only the stack pointer, the frame pointer and the return address.
 * Takes the loader's lock, and allocates nothing. */
#include "path/rule.h"

#include "core/image.h"

#ifdef __x86_64__
enum { SP = 7, FP = 6 };
#else
enum { SP = 31, FP = 29 };
#endif

/* A read past the end gives 0, and leaves the cursor bad. */
struct cursor {
    const uint8_t *at, *end;
    bool bad;
};

static struct cursor take(struct cursor *c, uint64_t size)
{
    c->bad = c->bad || size > (uint64_t)(c->end - c->at);
    struct cursor part = {c->at, c->bad ? c->at : c->at + size, c->bad};
    c->at = part.end;
    return part;
}

static uint64_t fixed(struct cursor *c, size_t size)
{
    uint64_t value = 0;
    for (struct cursor part = take(c, size); part.end > part.at;)
        value = value << 8 | *--part.end;
    return value;
}

static int64_t leb(struct cursor *c, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; byte & 0x80 && shift < 64; shift += 7) {
        byte = fixed(c, 1);
        value |= (byte & 0x7f) << shift;
    }
    if (is_signed && byte & 0x40 && shift < 64)
        value |= UINT64_MAX << shift;
    return (int64_t)value;
}

static uint64_t uleb(struct cursor *c)
{
    return (uint64_t)leb(c, false);
}

/* Reads the bits of a pointer in a DW_EH_PE encoding. */
static uint64_t encoded(struct cursor *c, uint8_t encoding)
{
    static const uint8_t sizes[8] = {8, 0, 2, 4, 8};
    return sizes[encoding & 7] ? fixed(c, sizes[encoding & 7]) : uleb(c);
}

/* A Common Information Entry: what several functions share. */
struct cie {
    uint64_t code_factor, return_register;
    int64_t data_factor;
    uint8_t encoding;
    bool augmented;
    struct cursor program;
};

/* Returns a CIE or FDE without its length. */
static struct cursor entry_at(const struct gp_image *image, const uint8_t *at)
{
    struct cursor c = {at, at + sizeof(uint32_t), !gp_image_contains(image, (uintptr_t)at)};
    uint64_t length = fixed(&c, sizeof(uint32_t));
    c.end = c.at + length;
    c.bad = c.bad || !gp_image_contains(image, (uintptr_t)c.end - 1);
    return c;
}

/* A signal's frame is refused: what it interrupted made no call. */
static bool read_cie(struct cursor c, struct cie *cie)
{
    fixed(&c, 4);
    uint64_t version = fixed(&c, 1);
    struct cursor letters = c;
    while (fixed(&c, 1))
        ;
    *cie = (struct cie){.code_factor = uleb(&c)};
    cie->data_factor = leb(&c, true);
    cie->return_register = version == 1 ? fixed(&c, 1) : uleb(&c);
    struct cursor extra = {0};
    for (uint64_t letter; (letter = fixed(&letters, 1));) {
        switch (letter) {
        case 'z':
            cie->augmented = true;
            extra = take(&c, uleb(&c));
            break;
        case 'R': cie->encoding = (uint8_t)fixed(&extra, 1); break;
        case 'P': encoded(&extra, (uint8_t)fixed(&extra, 1)); break;
        case 'L': fixed(&extra, 1); break;
        case 'B':
        case 'G': break;
        default: return false;
        }
    }
    cie->program = c;
    return !c.bad && !extra.bad;
}

struct state {
    struct gp_rule rule;
    uint8_t return_saved; /* a gp_saved */
    bool at_root;
};

enum { MOST_REMEMBERED = 8 };

struct interpreter {
    const struct cie *cie;
    uintptr_t location;
    struct state now, initial, remembered[MOST_REMEMBERED];
    unsigned depth;
};

static void set(struct interpreter *m, uint64_t column, enum gp_saved saved, int64_t offset)
{
    if (offset != (int32_t)offset)
        saved = GP_LOST;
    if (column == FP) {
        m->now.rule.saved = saved;
        m->now.rule.fp_offset = (int32_t)offset;
    } else if (column == m->cie->return_register) {
        m->now.return_saved = saved;
        m->now.rule.return_offset = (int32_t)offset;
    }
}

static void restore(struct interpreter *m, uint64_t column)
{
    const struct state *s = &m->initial;
    if (column == FP)
        set(m, column, s->rule.saved, s->rule.fp_offset);
    else
        set(m, column, s->return_saved, s->rule.return_offset);
}

static void set_base(struct interpreter *m, uint64_t column)
{
    m->now.rule.base = GP_STUCK;
    if (column == SP || column == FP)
        m->now.rule.base = column == SP ? GP_FROM_SP : GP_FROM_FP;
}

static void set_cfa_offset(struct interpreter *m, int64_t offset)
{
    m->now.rule.cfa_offset = (int32_t)offset;
    if (offset != (int32_t)offset)
        m->now.rule.base = GP_STUCK;
}

/* Reads an expression, and says whether it is the frame pointer plus an offset, and then the
 * operation DW_OP_deref if one is wanted. GCC writes those for a frame that it has realigned. */
static bool is_from_fp(struct cursor *c, bool deref, int64_t *offset)
{
    enum { BREG0 = 0x70, DEREF = 6 };
    struct cursor e = take(c, uleb(c));
    bool from_fp = fixed(&e, 1) == BREG0 + FP;
    *offset = leb(&e, true);
    return from_fp && (!deref || fixed(&e, 1) == DEREF) && e.at == e.end && !e.bad;
}

/* Runs an instruction whose first operand is a register. The comments give their DW_CFA_ names. */
static void step_on_register(struct interpreter *m, struct cursor *c, uint64_t op)
{
    uint64_t column = uleb(c);
    int64_t factor = m->cie->data_factor, offset = 0;
    switch (op) {
    case 0x05: /* offset_extended, and its _sf */
    case 0x11: set(m, column, GP_AT_CFA, leb(c, op == 0x11) * factor); break;
    case 0x06: restore(m, column); break;
    case 0x07: /* undefined */
        set(m, column, GP_LOST, 0);
        m->now.at_root = m->now.at_root || column == m->cie->return_register;
        break;
    case 0x08: set(m, column, GP_UNCHANGED, 0); break;
    case 0x09: /* register, val_offset and its _sf */
    case 0x14:
    case 0x15: set(m, column, GP_LOST, leb(c, false)); break;
    case 0x10: /* expression and val_expression */
    case 0x16: {
        bool known = is_from_fp(c, false, &offset) && op == 0x10;
        set(m, column, known ? GP_AT_FP : GP_LOST, offset);
        break;
    }
    case 0x0c: /* def_cfa, and its _sf */
    case 0x12:
        set_base(m, column);
        set_cfa_offset(m, op == 0x0c ? leb(c, false) : leb(c, true) * factor);
        break;
    case 0x0d: set_base(m, column); break;
    default: c->bad = true;
    }
}

static void step(struct interpreter *m, struct cursor *c)
{
    uint64_t byte = fixed(c, 1), low = byte & 0x3f, op = byte >= 0x40 ? byte & 0xc0 : byte;
    int64_t offset = 0;
    switch (op) {
    case 0x00: /* nop and AARCH64_negate_ra_state */
    case 0x2d: break;
    case 0x2e: uleb(c); break; /* GNU_args_size */
    case 0x40: m->location += low * m->cie->code_factor; break;
    case 0x02: /* advance_loc1, 2 and 4 */
    case 0x03:
    case 0x04: m->location += fixed(c, (size_t)1 << (op - 2)) * m->cie->code_factor; break;
    case 0x80: set(m, low, GP_AT_CFA, leb(c, false) * m->cie->data_factor); break;
    case 0xc0: restore(m, low); break;
    case 0x0a: /* remember_state */
        c->bad = c->bad || m->depth == MOST_REMEMBERED;
        if (!c->bad)
            m->remembered[m->depth++] = m->now;
        break;
    case 0x0b: /* restore_state */
        c->bad = c->bad || m->depth == 0;
        if (!c->bad)
            m->now = m->remembered[--m->depth];
        break;
    case 0x0e: set_cfa_offset(m, leb(c, false)); break;
    case 0x13: set_cfa_offset(m, leb(c, true) * m->cie->data_factor); break;
    case 0x0f: /* def_cfa_expression */
        m->now.rule.base = is_from_fp(c, true, &offset) ? GP_BEHIND_FP : GP_STUCK;
        set_cfa_offset(m, offset);
        break;
    default: step_on_register(m, c, op);
    }
}

static bool run(struct interpreter *m, struct cursor program, uintptr_t goal)
{
    while (program.at < program.end && m->location <= goal && !program.bad)
        step(m, &program);
    return !program.bad;
}

/* Searches .eh_frame_hdr for the last function that starts no later than an address, and returns
 * its Frame Description Entry or NULL. Every linker writes that table in one encoding. */
static const uint8_t *find_fde(const struct gp_image *image, uintptr_t address, uintptr_t *start)
{
    static const uint8_t usual[] = {1, 0x1b, 0x03, 0x3b};
    const struct {
        uint8_t encodings[4];
        int32_t section;
        uint32_t count;
        struct {
            int32_t start, fde;
        } rows[];
    } *header = NULL;
    for (int i = 0; i < image->info->dlpi_phnum; i++) {
        const Elf64_Phdr *p = &image->info->dlpi_phdr[i];
        uintptr_t at = image->info->dlpi_addr + p->p_vaddr;
        if (p->p_type != PT_GNU_EH_FRAME || p->p_memsz < sizeof *header ||
            !gp_image_contains(image, at) || !gp_image_contains(image, at + p->p_memsz - 1))
            continue;
        header = (const void *)at;
        if (memcmp(header->encodings, usual, sizeof usual) != 0 ||
            header->count > (p->p_memsz - sizeof *header) / sizeof header->rows[0])
            return NULL;
    }
    size_t low = 0;
    for (size_t high = header ? header->count : 0; low < high;) {
        size_t middle = (low + high) / 2;
        if ((uintptr_t)header + (uintptr_t)(intptr_t)header->rows[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return NULL;
    *start = (uintptr_t)header + (uintptr_t)(intptr_t)header->rows[low - 1].start;
    return (const uint8_t *)header + header->rows[low - 1].fde;
}

static struct gp_rule rule_in(const struct gp_image *image, uintptr_t address)
{
    const struct gp_rule stuck = {.base = GP_STUCK};
    struct cie cie;
    struct interpreter m = {.cie = &cie};
    const uint8_t *at = find_fde(image, address, &m.location);
    if (!at)
        return stuck;
    struct cursor fde = entry_at(image, at);
    const uint8_t *link = fde.at;
    if (!read_cie(entry_at(image, link - fixed(&fde, 4)), &cie))
        return stuck;
    encoded(&fde, cie.encoding);
    if (address - m.location >= encoded(&fde, cie.encoding) || !run(&m, cie.program, address))
        return stuck;
    if (cie.augmented)
        take(&fde, uleb(&fde));
    m.initial = m.now;
    if (!run(&m, fde, address))
        return stuck;
    if (m.now.at_root)
        return (struct gp_rule){.base = GP_AT_ROOT};
    return m.now.return_saved == GP_AT_CFA ? m.now.rule : stuck;
}

struct search {
    uintptr_t address;
    struct gp_rule *rule;
};

static bool search_image(const struct gp_image *image, void *data)
{
    const struct search *s = data;
    if (!gp_image_contains(image, s->address))
        return false;
    *s->rule = rule_in(image, s->address);
    return true;
}

bool gp_find_rule(uintptr_t address, struct gp_rule *rule)
{
    *rule = (struct gp_rule){.base = GP_STUCK};
    return gp_each_image(search_image, &(struct search){address, rule});
}
