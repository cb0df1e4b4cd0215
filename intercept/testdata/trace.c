#include "mpi/trace.h"
#include "unit.h"

enum { SHORT = 100, LONG = 1000000, MANY = 20 * GP_MAX_EVENTS };

/* Returns the message's number, or -1 if it cannot be followed. */
static int64_t send_message(int32_t peer, int32_t tag, uint64_t ticks)
{
    static struct gp_call call = {.start = 1};
    struct gp_flow flow = {.peer = peer, .tag = tag, .kind = GP_EVENT_SEND};
    call.start += call.ticks;
    call.ticks = ticks;
    return gp_trace(&call, 0, &flow, GP_PART_BEGINS | GP_PART_ENDS) ? (int64_t)flow.sequence : -1;
}

int main(void)
{
    /* Every event is kept while there is room. */
    const struct gp_trace *t = &gp_shared->trace;
    for (int i = 0; i < GP_MAX_EVENTS; i++)
        assert(send_message(0, 0, SHORT) == i && t->events[i].entry == 1 + (uint64_t)i * SHORT);
    assert(t->count == GP_MAX_EVENTS && t->threshold == 0);

    /* Then they are thinned. All are numbered, the order stays, and so does a long one. */
    for (int i = GP_MAX_EVENTS; i < MANY; i++)
        assert(send_message(0, 0, i == MANY / 2 ? LONG : SHORT) == i && t->count <= GP_MAX_EVENTS);
    assert(t->threshold > SHORT && t->version % 2 == 0 && t->count > GP_MAX_EVENTS / 4);
    int long_ones = 0;
    for (uint32_t i = 1; i < t->count; i++) {
        assert(t->events[i].sequence > t->events[i - 1].sequence);
        long_ones += t->events[i].duration == LONG;
    }
    assert(long_ones == 1);

    /* Tags are numbered apart, unless they fall in one class. */
    assert(send_message(0, 1, SHORT) == 0 && send_message(0, 1 + GP_TAG_CLASSES, SHORT) == 1);

    /* Two more peers than there are lanes are counted as lost, and the old lanes still count. */
    for (int32_t peer = 1; peer < GP_MAX_LANES + 2; peer++)
        assert(send_message(peer, 0, SHORT) == (peer < GP_MAX_LANES ? 0 : -1));
    assert(gp_shared->header.lost[GP_LOST_EVENTS] == 2 && send_message(0, 0, SHORT) == MANY);
}
