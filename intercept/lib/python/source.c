/* Recognises CPython by the symbols that it exports, which a stripped one has too. It never runs
 * the interpreter's code. The hooks run under the loader's lock, and allocate nothing. */
#include "core/source.h"

#include "core/image.h"
#include "python/interpreter.h"
#include "python/keys.h"

struct gp_interpreter gp_interpreter;

/* These are the same in all releases of one minor version. They come from its headers. */
/* clang-format off */
static const struct gp_python_layout layouts[] = {
    {.minor = 9, .thread_id = 176, .thread_frame = 24,
     .frame_back = 24, .frame_code = 32, .frame_instruction = 104,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_lines = 120,
     .text_ascii = 48, .text_other = 72, .text_kind_bit = 2},
    {.minor = 10, .thread_id = 176, .thread_frame = 24, .thread_cframe = 48, .cframe_back = 8,
     .frame_back = 24, .frame_code = 32, .frame_instruction = 96,
     .code_file = 104, .code_name = 112, .code_first_line = 40, .code_lines = 120,
     .text_ascii = 48, .text_other = 72, .text_kind_bit = 2},
    {.minor = 11, .thread_id = 152, .thread_cframe = 56, .cframe_frame = 8, .cframe_back = 16,
     .frame_back = 48, .frame_code = 32, .frame_instruction = 56, .frame_is_entry = 68,
     .code_file = 112, .code_name = 120, .code_long_name = 128, .code_first_line = 72,
     .code_lines = 136, .code_bytecode = 184,
     .text_ascii = 48, .text_other = 72, .text_kind_bit = 2},
    {.minor = 12, .thread_id = 136, .thread_cframe = 56, .cframe_frame = 0, .cframe_back = 8,
     .frame_back = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 120, .code_long_name = 128, .code_first_line = 68,
     .code_lines = 136, .code_bytecode = 192,
     .text_ascii = 40, .text_other = 56, .text_kind_bit = 2},
    {.minor = 13, .thread_id = 152, .thread_frame = 72,
     .frame_back = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 112, .code_name = 120, .code_long_name = 128, .code_first_line = 68,
     .code_lines = 136, .code_bytecode = 200,
     .text_ascii = 40, .text_other = 56, .text_kind_bit = 2},
    {.minor = 13, .free_threaded = 1, .header = 16, .thread_id = 152, .thread_frame = 72,
     .frame_back = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 70,
     .code_file = 128, .code_name = 136, .code_long_name = 144, .code_first_line = 84,
     .code_lines = 152, .code_bytecode = 216,
     .text_ascii = 56, .text_other = 72, .text_kind_bit = 2},
    {.minor = 14, .thread_id = 152, .thread_frame = 72,
     .frame_back = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 74,
     .code_file = 112, .code_name = 120, .code_long_name = 128, .code_first_line = 68,
     .code_lines = 136, .code_bytecode = 208,
     .text_ascii = 40, .text_other = 56, .text_kind_bit = 2},
    {.minor = 14, .free_threaded = 1, .header = 16, .thread_id = 152, .thread_frame = 72,
     .frame_back = 8, .frame_code = 0, .frame_instruction = 56, .frame_owner = 78, .frame_copy = 72,
     .code_file = 128, .code_name = 136, .code_long_name = 144, .code_first_line = 84,
     .code_lines = 152, .code_bytecode = 232, .code_copies = 224,
     .text_ascii = 56, .text_other = 72, .text_kind_bit = 8},
};
/* clang-format on */

static uintptr_t address_of(const struct gp_image *image, const char *name)
{
    const Elf64_Sym *symbol = gp_image_defines(image, name);
    return symbol ? image->info->dlpi_addr + symbol->st_value : 0;
}

/* Py_Version came with 3.11. The two before it are told by functions that each introduced. */
static unsigned minor_version(const struct gp_image *image)
{
    enum { RELEASE_CANDIDATE = 0xc };
    const unsigned long *version = (const unsigned long *)address_of(image, "Py_Version");
    if (version) {
        bool is_stable = (*version >> 4 & 0xf) >= RELEASE_CANDIDATE;
        return *version >> 24 == 3 && is_stable ? *version >> 16 & 0xff : 0;
    }
    if (gp_image_defines(image, "PyIter_Send"))
        return 10;
    return gp_image_defines(image, "Py_GenericAlias") ? 9 : 0;
}

/* The first definition counts: a program that names the type has a copy of it. */
static bool find_code_type(const struct gp_image *image, void *unused)
{
    (void)unused;
    gp_interpreter.code_type = address_of(image, "PyCode_Type");
    return gp_interpreter.code_type != 0;
}

static void start_reading(void)
{
    if (!gp_shared || !gp_python_layout())
        return;
    gp_find_keys();
    gp_shared->python = *gp_python_layout();
}

static bool find_interpreter(const struct gp_image *image, void *unused)
{
    if (!gp_image_defines(image, "_PyEval_EvalFrameDefault"))
        return false;
    unsigned minor = minor_version(image);
    bool free_threaded = gp_image_defines(image, "_Py_DecRefShared");
    struct gp_extent extent = gp_image_extent(image);
    gp_interpreter.start = extent.start;
    gp_interpreter.end = extent.end;
    gp_each_image(find_code_type, unused);
    for (const struct gp_python_layout *l = layouts; l < layouts + GP_LENGTH(layouts); l++)
        if (l->minor == minor && l->free_threaded == free_threaded)
            gp_store(&gp_interpreter.layout, l);
    start_reading();
    return true;
}

static void objects_loaded(size_t first)
{
    if (!gp_interpreter.end)
        gp_each_image_from(first, find_interpreter, NULL);
}

static bool is_interpreter(const struct gp_image *image, void *unused)
{
    (void)unused;
    return gp_is_in_interpreter(address_of(image, "_PyEval_EvalFrameDefault"));
}

static void objects_unloaded(void)
{
    if (!gp_interpreter.end || gp_each_image(is_interpreter, NULL))
        return;
    gp_store(&gp_interpreter.layout, NULL);
    gp_interpreter.end = 0;
}

const struct gp_source gp_python_source = {
    .objects_loaded = objects_loaded,
    .objects_unloaded = objects_unloaded,
    .recording_starts = start_reading,
};
