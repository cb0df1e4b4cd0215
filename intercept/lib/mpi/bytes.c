/* Works out the bytes of each kind of call. Buffers are never read, nor is any
 * argument that MPI ignores on this rank. Takes a lock only to learn a type's size. */
#include "mpi/bytes.h"

#include "io/files.h"
#include "mpi/datatype.h"
#include "mpi/peer.h"
#include "mpi/trace.h"

static void moved(struct gp_call *c, uint64_t sent, uint64_t received)
{
    c->moved.sent = sent;
    c->moved.received = received;
    c->moved.sized = true;
}

void gp_sent(struct gp_call *c, int64_t count, gp_handle type)
{
    if (c->key.peer == GP_PEER_NULL)
        return;
    moved(c, gp_bytes(count, type), 0);
    c->moved.message_sent = true;
}

/* Notes what came with a status. Returns false if the receive was cancelled. */
static bool arrived(struct gp_moved *m, gp_word status, bool message)
{
    /* After a file read, Open MPI 4 leaves garbage in the flag. */
    if (message && gp_status_cancelled(status))
        return false;
    m->received = gp_status_bytes(status);
    m->sized = true;
    m->message_received = message;
    return true;
}

bool gp_record_arrival(const struct gp_key *key, int32_t peer, gp_word status, bool message)
{
    struct gp_moved m = {0};
    if (!arrived(&m, status, message))
        return false;
    gp_record_bytes(key, peer, &m);
    return true;
}

void gp_received(struct gp_call *c, gp_word status)
{
    if (c->source == GP_PEER_NULL)
        return;
    if (c->source == GP_PEER_ANY)
        c->key.peer = gp_peer_sender(c->source, c->held, status);
    arrived(&c->moved, status, true);
    gp_trace_receive(c, c->key.comm, c->key.peer, gp_status_tag(status));
}

void gp_also_received(struct gp_call *c, gp_word status)
{
    if (c->source == GP_PEER_NULL)
        return;
    int32_t sender = gp_peer_sender(c->source, c->held, status);
    gp_record_arrival(&c->key, sender, status, true);
    gp_trace_receive(c, c->key.comm, sender, gp_status_tag(status));
}

static GP_SLOW void trace_truncated(struct gp_call *c, gp_word status)
{
    gp_trace_receive(c, c->key.comm, gp_peer_sender(c->source, c->held, status),
                     gp_status_tag(status));
}

void gp_if_truncated(struct gp_call *c, gp_word status)
{
    if (unlikely(c->result) && gp_is_truncation(c->result))
        trace_truncated(c, status);
}

void gp_if_reply_truncated(struct gp_call *c, int send_tag, gp_word status)
{
    if (likely(!c->result) || !gp_is_truncation(c->result))
        return;
    gp_sends(c, send_tag);
    trace_truncated(c, status);
}

static void awaits(struct gp_call *c, uint32_t what, int tag)
{
    c->tag = tag;
    if (c->source != GP_PEER_NULL)
        c->awaits = what;
}

void gp_awaits_message(struct gp_call *c, int tag)
{
    awaits(c, GP_AWAITS_MESSAGE, tag);
}

void gp_awaits_reply(struct gp_call *c, int tag)
{
    awaits(c, GP_AWAITS_REPLY, tag);
}

void gp_awaits_partitions(struct gp_call *c, int64_t count, gp_handle type)
{
    awaits(c, GP_AWAITS_PARTITIONS, -1);
    if (c->awaits) {
        moved(c, 0, gp_bytes(count, type));
        c->moved.message_received = true;
    }
}

void gp_accessed(struct gp_call *c, int64_t out, gp_handle out_type, int64_t in, gp_handle in_type)
{
    if (c->key.peer != GP_PEER_NULL)
        moved(c, gp_bytes(out, out_type), gp_bytes(in, in_type));
}

void gp_read(struct gp_call *c, gp_word status)
{
    arrived(&c->moved, status, false);
}

void gp_split_read_begun(struct gp_call *c)
{
    if (c->held)
        c->held->split_read = c->key;
}

void gp_split_read_ended(struct gp_call *c, gp_word status)
{
    bool begun = c->held && c->held->split_read.site;
    gp_record_arrival(begun ? &c->held->split_read : &c->key, GP_PEER_NONE, status, false);
    gp_file_moved(c->file, GP_FILE_READ, gp_status_bytes(status), 0);
}

static uint64_t block(const struct gp_blocks *b, int i)
{
    int64_t count = gp_block_count(b, i);
    return count > 0 ? gp_bytes(count, gp_block_type(b, i)) : 0;
}

/* The first n blocks, less those of any peers that are MPI_PROC_NULL. */
static uint64_t blocks(const struct gp_blocks *b, int n, const int32_t *peers)
{
    if (!b->counts && !peers)
        return (uint64_t)n * block(b, 0);
    uint64_t sum = 0;
    for (int i = 0; i < n; i++)
        if (!peers || peers[i] != GP_PEER_NULL)
            sum += block(b, i);
    return sum;
}

void gp_bcast(struct gp_call *c, int64_t count, gp_handle type, int root)
{
    struct gp_rooted_role p = gp_role_at_root(c, root);
    if (p.root)
        moved(c, gp_bytes(count, type), 0);
    else if (p.member)
        moved(c, 0, gp_bytes(count, type));
}

void gp_reduce(struct gp_call *c, int64_t count, gp_handle type, int root)
{
    struct gp_rooted_role p = gp_role_at_root(c, root);
    if (p.root || p.member)
        moved(c, p.member ? gp_bytes(count, type) : 0, p.root ? gp_bytes(count, type) : 0);
}

void gp_allreduce(struct gp_call *c, int64_t count, gp_handle type)
{
    uint64_t bytes = gp_bytes(count, type);
    moved(c, bytes, bytes);
}

void gp_exscan(struct gp_call *c, int64_t count, gp_handle type)
{
    gp_allreduce(c, count, type);
    if (c->view.object && c->view.rank == 0)
        c->moved.received = 0;
}

void gp_reduce_scatter(struct gp_call *c, struct gp_blocks b)
{
    if (c->view.object)
        moved(c, blocks(&b, c->view.size, NULL), block(&b, c->view.rank));
}

/* A rank's own block, which in place is described by the other side's arguments. */
static uint64_t own_block(const struct gp_call *c, gp_word buffer, const struct gp_blocks *own,
                          const struct gp_blocks *other)
{
    return buffer == gp_mpi.in_place ? block(other, c->view.rank) : block(own, 0);
}

void gp_gather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out, struct gp_blocks in,
               int root)
{
    struct gp_rooted_role p = gp_role_at_root(c, root);
    if (p.root)
        moved(c, p.member ? own_block(c, sendbuf, &out, &in) : 0, blocks(&in, c->view.peers, NULL));
    else if (p.member)
        moved(c, block(&out, 0), 0);
}

void gp_scatter(struct gp_call *c, struct gp_blocks out, gp_word recvbuf, struct gp_blocks in,
                int root)
{
    gp_gather(c, recvbuf, in, out, root);
    uint64_t own = c->moved.sent;
    c->moved.sent = c->moved.received;
    c->moved.received = own;
}

void gp_allgather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out, struct gp_blocks in)
{
    if (c->view.object)
        moved(c, own_block(c, sendbuf, &out, &in), blocks(&in, c->view.peers, NULL));
}

void gp_alltoall(struct gp_call *c, gp_word sendbuf, struct gp_blocks out, struct gp_blocks in)
{
    if (!c->view.object)
        return;
    uint64_t received = blocks(&in, c->view.peers, NULL);
    moved(c, sendbuf == gp_mpi.in_place ? received : blocks(&out, c->view.peers, NULL), received);
}

void gp_neighbour_allgather(struct gp_call *c, struct gp_blocks out, struct gp_blocks in)
{
    const struct gp_neighbours *n = c->held ? gp_load(&c->held->neighbours) : NULL;
    if (!n)
        return;
    bool has_receiver = false;
    for (int i = 0; i < n->out && !has_receiver; i++)
        has_receiver = n->world[n->in + i] != GP_PEER_NULL;
    moved(c, has_receiver ? block(&out, 0) : 0, blocks(&in, n->in, n->world));
}

void gp_neighbour_alltoall(struct gp_call *c, struct gp_blocks out, struct gp_blocks in)
{
    const struct gp_neighbours *n = c->held ? gp_load(&c->held->neighbours) : NULL;
    if (n)
        moved(c, blocks(&out, n->out, n->world + n->in), blocks(&in, n->in, n->world));
}
