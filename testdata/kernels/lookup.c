// Lookups in a hash table with open addressing. About half of them find their key.
#include "kernel.h"

enum { QUERIES = 20000 };

struct slot {
    uint64_t key, value;
};

static uint64_t slots, keys, seed = 1;
static struct slot *table;
static volatile uint64_t result;

#define HOME(key, size) (((((key) ^ (key) >> 7) * 0x9e3779b97f4a7c15 >> 32) * (size)) >> 32)

HOT uint64_t lookup(const struct slot *t, uint64_t size, uint64_t range, uint64_t *state)
{
    uint64_t sum = 0, x = *state;
    for (int i = 0; i < QUERIES; i++) {
        x = x * 6364136223846793005 + 1442695040888963407;
        uint64_t key = 1 + ((x >> 32) * range >> 32);
        uint64_t at = HOME(key, size);
        while (t[at].key != 0 && t[at].key != key)
            at = at + 1 == size ? 0 : at + 1;
        sum += t[at].value;
    }
    *state = x;
    return sum;
}

void lookup_setup(long bytes)
{
    slots = bytes / sizeof *table;
    keys = slots / 3;
    table = allocate(slots, sizeof *table);
    for (uint64_t i = 0; i < keys; i++) {
        uint64_t key = 1 + 2 * i + random_below(2), at = HOME(key, slots);
        while (table[at].key != 0)
            at = (at + 1) % slots;
        table[at] = (struct slot){key, i};
    }
}

double lookup_step(void)
{
    result = lookup(table, slots, 2 * keys, &seed);
    return QUERIES;
}
