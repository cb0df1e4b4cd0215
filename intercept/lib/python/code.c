/* Copies code objects into the catalog when they are first seen: they may be freed before the
 * collector looks. They are known by their content, since the next one may take the same address.
 * Safe in a signal handler. */
#include "python/code.h"

#include "core/catalog.h"
#include "python/interpreter.h"

/* Offsets in an object, after any larger header. */
enum { TYPE = 8, LENGTH = 16, BYTES_CONTENT = 32, TEXT_STATE = 32 };

struct content {
    uintptr_t start;
    uint32_t size, width;
};

/* Returns no content for a string that is not compact, as that of a subclass. */
static struct content text_at(const struct gp_python_layout *l, struct gp_readable *r,
                              uintptr_t text)
{
    enum { WIDTH = 7, COMPACT = 8, ASCII = 16 };
    if (!gp_is_structure(r, text, l->text_ascii))
        return (struct content){0};
    uint32_t state = GP_FIELD(uint32_t, text, l->header + TEXT_STATE) >> l->text_kind_bit;
    uint64_t size = GP_FIELD(uint64_t, text, l->header + LENGTH) * (state & WIDTH);
    struct content c = {text + (state & ASCII ? l->text_ascii : l->text_other),
                        (uint32_t)gp_min(size, GP_MAX_PYTHON_TEXT), state & WIDTH};
    return state & COMPACT && gp_may_read(r, c.start, c.size) ? c : (struct content){0};
}

static struct content bytes_at(const struct gp_python_layout *l, struct gp_readable *r,
                               uintptr_t bytes)
{
    if (!gp_is_structure(r, bytes, l->header + BYTES_CONTENT))
        return (struct content){0};
    uint64_t size = GP_FIELD(uint64_t, bytes, l->header + LENGTH);
    struct content c = {bytes + l->header + BYTES_CONTENT,
                        (uint32_t)gp_min(size, GP_MAX_PYTHON_LINES), 1};
    return gp_may_read(r, c.start, c.size) ? c : (struct content){0};
}

/* Prefers the name with the class. A decorator may have renamed only the plain one, as NumPy's
 * does.
 */
static struct content name_of(const struct gp_python_layout *l, struct gp_readable *r,
                              uintptr_t code)
{
    uintptr_t text = GP_FIELD(uintptr_t, code, l->code_name);
    uintptr_t long_text = l->code_long_name ? GP_FIELD(uintptr_t, code, l->code_long_name) : text;
    struct content name = text_at(l, r, text);
    if (long_text == text)
        return name;
    struct content long_name = text_at(l, r, long_text);
    if (long_name.width != name.width)
        return long_name;
    for (uint32_t i = 1; i <= name.size; i++)
        if (i > long_name.size || GP_FIELD(char, name.start, name.size - i) !=
                                      GP_FIELD(char, long_name.start, long_name.size - i))
            return name;
    return long_name;
}

/* Of a long content, only the first bytes and the last word count. */
static uint64_t hash_of(struct content c, uint32_t most)
{
    typedef uint64_t __attribute__((aligned(1))) word;
    uint64_t hash = gp_hash_word(0, c.size);
    if (c.size < sizeof(word)) {
        uint64_t bytes = 0;
        for (uint32_t i = 0; i < c.size; i++)
            bytes = bytes << 8 | GP_FIELD(uint8_t, c.start, i);
        return gp_hash_word(hash, bytes);
    }
    for (uint32_t i = 0; i + sizeof(word) < c.size && i < most; i += sizeof(word))
        hash = gp_hash_word(hash, GP_FIELD(word, c.start, i));
    return gp_hash_word(hash, GP_FIELD(word, c.start, c.size - sizeof(word)));
}

/* Not memcpy: a sanitizer's would object to memory that the interpreter has just freed. */
static char *append(char *to, struct content c)
{
    for (uint32_t i = 0; i < c.size; i++)
        *to++ = GP_FIELD(char, c.start, i);
    return to;
}

bool gp_number_code(const struct gp_python_layout *l, struct gp_readable *r, uintptr_t code,
                    uint32_t *number)
{
    enum { HASHED_LINES = 64 };
    if (!gp_is_structure(r, code, gp_max(l->code_lines, l->code_copies) + sizeof code) ||
        GP_FIELD(uintptr_t, code, l->header + TYPE) != gp_interpreter.code_type)
        return false;
    struct content name = name_of(l, r, code);
    struct content file = text_at(l, r, GP_FIELD(uintptr_t, code, l->code_file));
    struct content lines = bytes_at(l, r, GP_FIELD(uintptr_t, code, l->code_lines));
    uint32_t first_line = GP_FIELD(uint32_t, code, l->code_first_line);
    uint64_t hash = gp_hash_word(hash_of(name, GP_MAX_PYTHON_TEXT), first_line);
    hash = gp_hash_word(hash, hash_of(file, GP_MAX_PYTHON_TEXT));
    hash = gp_hash_word(hash, hash_of(lines, HASHED_LINES));

    struct gp_catalog *catalog = &gp_shared->codes;
    *number = gp_catalog_find(catalog, hash);
    if (likely(*number))
        return true;
    struct gp_python_code *record =
        gp_catalog_reserve(catalog, hash, sizeof *record + name.size + file.size + lines.size);
    if (record) {
        *record = (struct gp_python_code){first_line, name.size,  file.size,
                                          lines.size, name.width, file.width};
        append(append(append((char *)(record + 1), name), file), lines);
        *number = gp_catalog_publish(catalog, record);
    }
    return true;
}
