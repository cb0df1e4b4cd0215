/* Reads the interpreter's memory without trusting its pointers. Safe in a signal handler. */
#pragma once
#include "core/system.h"

enum { GP_PAGE_BITS = 7 };

/* Pages that the kernel has called readable, each by its last byte. */
struct gp_readable {
    uintptr_t pages[1 << GP_PAGE_BITS];
};

static inline bool gp_may_read(struct gp_readable *r, uintptr_t address, size_t size)
{
    if (address >> GP_ADDRESS_BITS > 0xff) /* so the sum below cannot wrap */
        return false;
    for (uintptr_t page = address & -GP_SMALLEST_PAGE; page < address + size;
         page += GP_SMALLEST_PAGE) {
        uintptr_t *known = &r->pages[gp_hash_slot(page, GP_PAGE_BITS)];
        if (unlikely(*known != page + GP_SMALLEST_PAGE - 1)) {
            if (!gp_readable_size(page, 1))
                return false;
            *known = page + GP_SMALLEST_PAGE - 1;
        }
    }
    return true;
}

/* Whether the first bytes of a structure can be read. */
static inline bool gp_is_structure(struct gp_readable *r, uintptr_t address, size_t size)
{
    return address && address % sizeof address == 0 && gp_may_read(r, address, size);
}

/* Reads a field once, whatever another thread does to it. */
#define GP_FIELD(type, address, offset) (*(const volatile __typeof__(type) *)((address) + (offset)))
