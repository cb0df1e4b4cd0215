/* Finds the functions to which libc.c forwards. Takes the loader's lock, the first time only. */
#include "core/real_libc.h"

#include "core/image.h"

struct gp_real_libc gp_libc;

struct search {
    const char *name;
    bool after_us;
    uintptr_t address;
};

static bool search_after_us(const struct gp_image *image, void *data)
{
    struct search *s = data;
    const Elf64_Sym *symbol = s->after_us ? gp_image_defines(image, s->name) : NULL;
    s->after_us = s->after_us || gp_image_is_ours(image);
    if (symbol)
        s->address = image->info->dlpi_addr + symbol->st_value;
    return symbol != NULL;
}

static void *find_next(const char *name)
{
    struct search s = {.name = name};
    gp_each_image(search_after_us, &s);
    return (void *)s.address;
}

void gp_libc_resolve(void)
{
    if (likely(gp_load(&gp_libc.dlclose)))
        return;
    gp_libc.pthread_create = find_next("pthread_create");
    gp_libc.sigaction = find_next("sigaction");
    gp_libc.signal = find_next("signal");
    gp_libc.sysv_signal = find_next("__sysv_signal");
    gp_libc.sigset = find_next("sigset");
    gp_libc.checked_longjmp = find_next("__longjmp_chk");
    gp_libc.dladdr = find_next("dladdr");
    gp_store(&gp_libc.dlclose, find_next("dlclose"));
}

int gp_sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    gp_libc_resolve();
    return gp_libc.sigaction(number, action, old);
}
