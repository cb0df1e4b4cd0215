/* Sees stdio's own reads and writes. glibc makes them by no name that can be replaced, but through
 * a table of functions for each kind of stream. So a call that only fills a
 * buffer costs nothing, and the calls and bytes are those that reach the kernel. The wrappers run
 * under the stream's lock, and take none but that of the table of files. */
#include "io/streams.h"

#include <stdio.h>

#include "core/image.h"
#include "io/timing.h"

static ssize_t (*real_read)(FILE *, void *, ssize_t);
static ssize_t (*real_write)(FILE *, const void *, ssize_t);
static int (*real_close)(FILE *);

static GP_INLINE void note_stream(const FILE *stream, bool for_writing)
{
    int file = gp_file_of(stream->_fileno, for_writing);
    struct gp_stream moved = {(uintptr_t)stream->_lock, (uint16_t)(file + 1)};
    for (size_t i = 0; file >= 0 && i < GP_LENGTH(gp_current.streams); i++) {
        struct gp_stream next = gp_current.streams[i];
        gp_current.streams[i] = moved;
        if (next.lock == (uintptr_t)stream->_lock)
            break;
        moved = next;
    }
}

static GP_NOT_MPI ssize_t read_stream(FILE *stream, void *buffer, ssize_t size)
{
    if (!gp_io_is_programs())
        return real_read(stream, buffer, size);
    note_stream(stream, false);
    return GP_TRANSFER(stream->_fileno, GP_FILE_READ, "read", real_read(stream, buffer, size));
}

static GP_NOT_MPI ssize_t write_stream(FILE *stream, const void *buffer, ssize_t size)
{
    if (!gp_io_is_programs())
        return real_write(stream, buffer, size);
    note_stream(stream, true);
    return GP_TRANSFER(stream->_fileno, GP_FILE_WRITE, "write", real_write(stream, buffer, size));
}

static GP_NOT_MPI int close_stream(FILE *stream)
{
    for (size_t i = 0; i < GP_LENGTH(gp_current.streams); i++)
        if (gp_current.streams[i].lock == (uintptr_t)stream->_lock)
            gp_current.streams[i].lock = 0;
    return (int)GP_CLOSE(stream->_fileno, "close", real_close(stream));
}

static void *address_in(const struct gp_image *image, const char *name)
{
    const Elf64_Sym *symbol = gp_image_defines(image, name);
    return symbol ? (void *)(image->info->dlpi_addr + symbol->st_value) : NULL;
}

/* The entries are known by their values. Not every table has a name: that of popen has none. */
static void patch_tables_in(const struct gp_image *image, const Elf64_Phdr *segment)
{
    uintptr_t start = image->info->dlpi_addr + segment->p_vaddr;
    uintptr_t *word = (uintptr_t *)((start + sizeof *word - 1) & -sizeof *word);
    struct gp_patch patch = {.image = image};
    for (; (uintptr_t)(word + 1) <= start + segment->p_filesz; word++) {
        uintptr_t value = gp_load_relaxed(*word);
        if (value == (uintptr_t)real_read)
            gp_patch_word(&patch, word, (uintptr_t)read_stream);
        else if (value == (uintptr_t)real_write)
            gp_patch_word(&patch, word, (uintptr_t)write_stream);
        else if (value == (uintptr_t)real_close)
            gp_patch_word(&patch, word, (uintptr_t)close_stream);
    }
    gp_patch_end(&patch);
}

static bool patch_glibc(const struct gp_image *image, void *unused)
{
    (void)unused;
    real_read = address_in(image, "_IO_file_read");
    real_write = address_in(image, "_IO_file_write");
    real_close = address_in(image, "_IO_file_close");
    if (!real_read || !real_write || !real_close)
        return false;
    for (int i = 0; i < image->info->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &image->info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            patch_tables_in(image, segment);
    }
    return true;
}

void gp_wrap_streams(void)
{
    gp_each_image(patch_glibc, NULL);
}
