/* Notices objects that are loaded and unloaded. Runs under the loader's lock, even before our
 * constructor, and allocates nothing. */
#include "core/loads.h"

#include "core/handlers.h"
#include "core/replace.h"
#include "core/site.h"
#include "core/source.h"

/* This is the visit of the first object, so that all of it runs under the loader's lock. After
 * dlclose it ignores loads, because another thread's objects may not be relocated yet. */
static bool catch_up(const struct gp_image *image, void *with_loads)
{
    static unsigned long long loads, unloads;
    static size_t old_objects; /* new ones come after them; SIZE_MAX if some have gone */
    if (image->info->dlpi_subs != unloads) {
        unloads = image->info->dlpi_subs;
        old_objects = SIZE_MAX;
        GP_CALL_SOURCES(objects_unloaded);
        gp_sites_after_unload();
    }
    if (*(const bool *)with_loads && image->info->dlpi_adds != loads) {
        if (old_objects == SIZE_MAX)
            old_objects = gp_sub_or_zero(gp_each_image_from(SIZE_MAX, NULL, NULL),
                                         image->info->dlpi_adds - loads);
        size_t first = old_objects;
        old_objects = gp_each_image_from(first, gp_note_go_code, NULL);
        GP_CALL_SOURCES(objects_loaded, first);
        loads = image->info->dlpi_adds;
    }
    return true;
}

static void notice_loads(void)
{
    gp_each_image(catch_up, &(bool){true});
}

/* The start-up code that the linker gives every object calls this, for gprof, if anything defines
 * it. That is after the relocation of all that is being loaded, and before any of its constructors.
 * Wrapping dlopen would be too late for those, and would change whose search path it uses. */
GP_EXPORT void __gmon_start__(void)
{
    notice_loads();
}

void gp_notice_unloads(void)
{
    gp_each_image(catch_up, &(bool){false});
}

void gp_watch_loads(void)
{
    /* A program built with -pg has a __gmon_start__ of its own, which has no use for more calls. */
    gp_replace_in_program("__gmon_start__", (const void *)notice_loads);
    notice_loads();
}
