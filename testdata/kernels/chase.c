// A walk along a linked list whose nodes are scattered.
#include "kernel.h"

enum { HOPS = 20000 };

struct node {
    struct node *next;
    long key, payload[6];
};

static struct node *cursor;
static long total;

HOT struct node *chase(struct node *node, int hops, long *sum)
{
    long keys = 0;
    for (int i = 0; i < hops; i++) {
        keys += node->key;
        node = node->next;
    }
    *sum = keys;
    return node;
}

void chase_setup(long bytes)
{
    long count = bytes / (long)sizeof *cursor;
    struct node *nodes = cursor = allocate(count, sizeof *nodes);
    nodes[0].next = nodes;
    // Putting each node behind a random earlier one gives a single random cycle.
    for (long i = 1; i < count; i++) {
        struct node *before = &nodes[random_below(i)];
        nodes[i].key = i;
        nodes[i].next = before->next;
        before->next = &nodes[i];
    }
}

double chase_step(void)
{
    cursor = chase(cursor, HOPS, &total);
    return HOPS;
}
