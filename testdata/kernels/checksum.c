// The FNV-1a hash of a buffer: it streams, but each byte waits for a multiplication.
#include "kernel.h"

enum { CHUNK = 8192 };

static long chunks, cursor;
static unsigned char *text;
static uint64_t state = 0xcbf29ce484222325;

HOT uint64_t checksum(uint64_t hash, const unsigned char *data, long n)
{
    for (long i = 0; i < n; i++)
        hash = (hash ^ data[i]) * 0x100000001b3;
    return hash;
}

void checksum_setup(long bytes)
{
    chunks = bytes / CHUNK;
    text = allocate(chunks, CHUNK);
    for (long i = 0; i < chunks * CHUNK; i++)
        text[i] = (unsigned char)(i * 31 >> 3);
}

double checksum_step(void)
{
    state = checksum(state, text + cursor * CHUNK, CHUNK);
    cursor = (cursor + 1) % chunks;
    return CHUNK;
}
