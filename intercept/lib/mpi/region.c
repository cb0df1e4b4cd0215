/* Follows MPI_Pcontrol in both dialects at once: IPM's named regions, and the
 * standard's pause and resume. A name that was never passed can be any stale
 * word, so only readable memory is taken for a name, and the collector drops them unless the
 * program turns out to speak IPM's dialect. Takes a lock, and allocates nothing. */
#include "mpi/region.h"

#include "core/output.h"
#include "core/system.h"
#include "mpi/activity.h"

enum { MAX_DEPTH = 16, NAME_SIZE = sizeof((struct gp_region *)0)->name };

static gp_mutex lock;
static uint16_t open_regions[MAX_DEPTH + 1]; /* the first is the root */
static int depth, unlisted;                  /* the latter are open, and had no room */
static bool paused;

void gp_regions_start(void)
{
    static const char *const modes[] = {"auto", "ipm", "standard", "off"};
    const char *text = getenv(GP_ENV_PCONTROL);
    uint32_t mode = 0;
    while (text && *text && mode < GP_LENGTH(modes) && strcmp(text, modes[mode]) != 0)
        mode++;
    if (mode == GP_LENGTH(modes))
        gp_warn("MPI_Pcontrol is read as in auto",
                GP_ENV_PCONTROL " must be auto, ipm, standard or off", EINVAL);
    gp_shared->header.pcontrol = mode % GP_LENGTH(modes);
    gp_store(&gp_shared->header.regions, 1);
}

/* Returns the child of a region that has this name, or is its pause; or 0 if there is no room.
 * Names cannot take the room of the pauses. */
static uint16_t child(uint16_t parent, const char *name)
{
    uint32_t count = (uint32_t)gp_min(gp_shared->header.regions, GP_MAX_REGIONS);
    for (uint32_t i = 1; i < count; i++)
        if (gp_shared->regions[i].parent == parent &&
            !strncmp(gp_shared->regions[i].name, name, NAME_SIZE))
            return (uint16_t)i;
    if (count >= GP_MAX_REGIONS - (*name ? MAX_DEPTH + 1U : 0))
        return 0;
    struct gp_region *r = &gp_shared->regions[count];
    r->parent = parent;
    r->paused = !*name;
    gp_copy_text(r->name, NAME_SIZE, name);
    gp_store(&gp_shared->header.regions, count + 1);
    return (uint16_t)count;
}

static bool push(const char *name)
{
    uint16_t region = depth < MAX_DEPTH && !unlisted ? child(open_regions[depth], name) : 0;
    if (region) {
        open_regions[++depth] = region;
    } else {
        unlisted++;
        gp_count_loss(GP_LOST_REGIONS);
    }
    return region;
}

static void enter(const char *name)
{
    if (*name && push(name))
        gp_shared->regions[open_regions[depth]].entries++;
}

/* Closes the named region and keeps those inside it open. Any other name closes the innermost, as
 * in IPM. */
static void leave(const char *name)
{
    gp_shared->header.pcontrol = GP_PCONTROL_IPM;
    if (unlisted) {
        unlisted--;
        return;
    }
    int last = depth, at = depth;
    while (at > 0 && strncmp(gp_shared->regions[open_regions[at]].name, name, NAME_SIZE) != 0)
        at--;
    at = at ? at : last;
    depth = at ? at - 1 : 0;
    for (int i = at + 1; i <= last; i++)
        push(gp_shared->regions[open_regions[i]].name);
}

static void switch_to(uint16_t region)
{
    struct gp_header *h = &gp_shared->header;
    struct gp_region *old = &gp_shared->regions[h->region % GP_MAX_REGIONS];
    uint64_t now = gp_ticks(), busy = gp_mpi_ticks(now);
    old->wall += gp_sub_or_zero(now, h->region_start ? h->region_start : h->init_end);
    old->busy += gp_sub_or_zero(busy, h->region_busy);
    h->region_start = now;
    h->region_busy = busy;
    gp_store(&h->region, region);
}

/* Sanitizers would object to reading what a stale word points at. */
GP_UNSANITIZED static void copy_unchecked(char *to, const volatile char *from, size_t most)
{
    size_t n = 0;
    for (; n < most && (to[n] = from[n]); n++)
        ;
    to[n] = 0;
}

/* Fortran pads a string with blanks, and passes its length instead of ending it. */
static void read_name(char *name, gp_word from, size_t length)
{
    size_t readable = from ? gp_readable_size(from, gp_min(NAME_SIZE - 1, length)) : 0;
    copy_unchecked(name, (const char *)from, readable);
    for (size_t n = strlen(name); n && name[n - 1] == ' '; n--)
        name[n - 1] = 0;
}

/* IPM also takes ("enter", name) and ("exit", name) at any other level. */
static void follow_names(int level, gp_word word, gp_word next, size_t length)
{
    char name[NAME_SIZE];
    read_name(name, word, length);
    if (level != 1 && level != -1) {
        level = !strcmp(name, "enter") - !strcmp(name, "exit");
        read_name(name, level ? next : 0, NAME_SIZE);
    }
    if (level == 1)
        enter(name);
    else if (level == -1 && (depth || unlisted))
        leave(name);
}

static void control(int level, gp_word word, gp_word next, size_t length)
{
    GP_KEEP_ERRNO;
    const struct gp_header *h = &gp_shared->header;
    if (gp_load(&h->state) != GP_STATE_RUNNING || h->pcontrol == GP_PCONTROL_OFF)
        return;
    gp_lock(&lock);
    if (h->pcontrol != GP_PCONTROL_STANDARD)
        follow_names(level, word, next, length);
    bool pauses = level == 0 && !paused;
    paused = h->pcontrol != GP_PCONTROL_IPM && (level == 0 || (paused && level != 1));
    uint16_t region = paused ? child(open_regions[depth], "") : open_regions[depth];
    gp_shared->regions[region].entries += pauses && paused;
    switch_to(region);
    gp_unlock(&lock);
}

void gp_pcontrol(const struct gp_call *c, int level, gp_word word, gp_word name)
{
    /* A Fortran binding drops the name, so its own wrapper sees to the call. */
    if (gp_self.thread && !(c->outer.stack && c->outer.function == GP_FN_Pcontrol))
        control(level, word, name, NAME_SIZE);
}

void gp_pcontrol_fortran(gp_word level, gp_word word, gp_word name_or_length)
{
    uint32_t length = (uint32_t)name_or_length;
    control(*(const int *)level, word, name_or_length,
            length && length < NAME_SIZE ? length : NAME_SIZE);
}
