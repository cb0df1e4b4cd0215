/* Takes no lock and allocates nothing. Finding the values uses a key for a moment. */
#include "python/keys.h"

#include "core/system.h"

/* Each value follows a sequence number. */
enum { ENTRY_SIZE = 2 * sizeof(uintptr_t), LARGEST_DESCRIPTOR = 2048 };

/* Of the first value from pthread_self, or 0. */
static size_t offset;

void gp_find_keys(void)
{
    pthread_key_t key;
    if (offset || pthread_key_create(&key, NULL) != 0)
        return;
    uintptr_t self = pthread_self();
    if (key < GP_PEEKED_KEYS && pthread_setspecific(key, &offset) == 0) {
        size_t size = gp_readable_size(self, LARGEST_DESCRIPTOR);
        for (size_t at = key * ENTRY_SIZE; at < size && !offset; at += sizeof self)
            if (*(const uintptr_t *)(self + at) == (uintptr_t)&offset)
                gp_store(&offset, at - key * ENTRY_SIZE);
        pthread_setspecific(key, NULL);
    }
    pthread_key_delete(key);
}

uintptr_t gp_peek_at_key(pthread_key_t key)
{
    size_t first = gp_load(&offset);
    return first ? *(const volatile uintptr_t *)(pthread_self() + first + key * ENTRY_SIZE) : 0;
}
