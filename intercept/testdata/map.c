#include "core/map.h"
#include "unit.h"

enum { COUNT = 1000, KIND = 1, OTHER_KIND = 2 };

int main(void)
{
    static struct gp_map map;
    static struct gp_link links[COUNT];
    assert(!gp_map_find(&map, KIND, 7));

    /* These share a bucket at any size, and must keep their order while the map grows. */
    struct gp_link older = {.handle = 7, .kind = OTHER_KIND}, newer = older;
    assert(gp_map_insert(&map, &older) && gp_map_insert(&map, &newer));
    for (gp_handle i = 0; i < COUNT; i++) {
        links[i] = (struct gp_link){.handle = i, .kind = KIND};
        assert(gp_map_insert(&map, &links[i]));
    }
    assert(map.count == COUNT + 2 && 1 << map.bits == 1024);
    assert(gp_map_find(&map, OTHER_KIND, 7) == &newer);
    assert(gp_map_from(newer.next, OTHER_KIND, 7) == &older);
    gp_map_remove(&map, &newer);
    assert(gp_map_find(&map, OTHER_KIND, 7) == &older);

    for (gp_handle i = 0; i < COUNT; i += 2)
        gp_map_remove(&map, &links[i]);
    for (gp_handle i = 0; i < COUNT; i++)
        assert(gp_map_find(&map, KIND, i) == (i % 2 ? &links[i] : NULL));
    assert(map.count == COUNT / 2 + 1);
}
