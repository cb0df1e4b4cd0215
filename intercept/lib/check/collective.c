/* Records a collective's arguments, of which it reads only those that count on this rank. Where
 * all blocks must be alike they are part of its record. Otherwise each gets one, like a message.
 * Takes the locks of records.c and signature.c, and may allocate for a new type or peer. */
#include "check/check.h"
#include "mpi/peer.h"

enum { USER_OPERATION = 255 };

static struct gp_check collective(int root, gp_handle op)
{
    struct gp_check r = {.kind = GP_CHECK_COLLECTIVE,
                         .peer = GP_PEER_NONE,
                         .tag = root,
                         .op = op ? USER_OPERATION : 0};
    r.count = r.count2 = -1;
    for (size_t i = 0; op && r.op == USER_OPERATION && i < GP_LENGTH(gp_mpi.operations); i++)
        if (gp_mpi.operations[i] == op)
            r.op = (uint8_t)(i + 1);
    return r;
}

GP_SLOW void gp_check_collective(struct gp_call *c, int root, gp_handle op)
{
    gp_check_add(c, collective(root, op));
}

GP_SLOW void gp_check_alike(struct gp_call *c, int root, gp_handle op, int64_t count,
                            gp_handle type)
{
    bool idle = c->view.object && c->view.inter && root == gp_mpi.proc_null;
    struct gp_check r = collective(root, idle ? 0 : op);
    /* The groups of MPI_Reduce_scatter_block may differ in size, and so in their counts. */
    bool scatters = gp_functions[c->key.function].traits & GP_SCATTERS_RESULT;
    if (c->view.object && !idle && !(c->view.inter && scatters)) {
        r.count = count;
        r.type = gp_signature(count, type);
    }
    gp_check_add(c, r);
}

GP_SLOW void gp_check_reduce_scatter(struct gp_call *c, gp_handle op, struct gp_blocks blocks)
{
    int64_t count = 0;
    for (int i = 0; c->view.object && blocks.counts && i < c->view.size; i++)
        count += gp_block_count(&blocks, i);
    gp_check_alike(c, GP_NO_ROOT, op, count, blocks.type);
}

/* One side of a collective on this rank: its blocks with the peers from first up to end, if any. */
struct side {
    const struct gp_blocks *blocks;
    int first, end;
    int only; /* the index of the one block that all peers get, or -1 */
};

static struct side with_all(const struct gp_call *c, bool significant,
                            const struct gp_blocks *blocks, int only)
{
    return (struct side){blocks, 0, significant && c->view.object ? c->view.peers : 0, only};
}

static struct side with_root(const struct gp_call *c, bool significant,
                             const struct gp_blocks *blocks, int root)
{
    return (struct side){blocks, root,
                         significant && root >= 0 && root < c->view.peers ? root + 1 : root, 0};
}

static void add_blocks(struct gp_call *c, uint8_t kind, struct side s, bool in_place)
{
    for (int peer = s.first; peer < s.end && !gp_shared->check.summary.stopped; peer++) {
        if (in_place && peer == c->view.rank)
            continue;
        int i = s.only < 0 ? peer : s.only;
        struct gp_check r = {.kind = kind, .count = gp_block_count(s.blocks, i)};
        r.peer = c->view.is_world ? peer : gp_peer_learn(c->view.object, peer);
        r.type = r.count > 0 ? gp_signature(r.count, gp_block_type(s.blocks, i)) : 0;
        gp_check_add(c, r);
    }
}

static void exchange(struct gp_call *c, int root, struct side out, struct side in, bool varied,
                     bool in_place)
{
    struct gp_check r = collective(root, 0);
    bool each = varied || (c->view.object && c->view.inter);
    if (!each && out.first < out.end) {
        r.count = out.blocks->count;
        r.type = gp_signature(r.count, out.blocks->type);
    }
    if (!each && in.first < in.end) {
        r.count2 = in.blocks->count;
        r.type2 = gp_signature(r.count2, in.blocks->type);
    }
    if (gp_check_add(c, r) && each) {
        add_blocks(c, GP_CHECK_BLOCK_OUT, out, in_place);
        add_blocks(c, GP_CHECK_BLOCK_IN, in, in_place);
    }
}

GP_SLOW void gp_check_gather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out,
                             struct gp_blocks in, int root, bool varied)
{
    struct gp_rooted_role p = gp_role_at_root(c, root);
    bool in_place = p.root && p.member && sendbuf == gp_mpi.in_place;
    exchange(c, root, with_root(c, p.member && !in_place, &out, root), with_all(c, p.root, &in, -1),
             varied, in_place);
}

GP_SLOW void gp_check_scatter(struct gp_call *c, struct gp_blocks out, gp_word recvbuf,
                              struct gp_blocks in, int root, bool varied)
{
    struct gp_rooted_role p = gp_role_at_root(c, root);
    bool in_place = p.root && p.member && recvbuf == gp_mpi.in_place;
    exchange(c, root, with_all(c, p.root, &out, -1), with_root(c, p.member && !in_place, &in, root),
             varied, in_place);
}

GP_SLOW void gp_check_allgather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out,
                                struct gp_blocks in, bool varied)
{
    bool in_place = c->view.object && sendbuf == gp_mpi.in_place;
    exchange(c, GP_NO_ROOT, with_all(c, true, in_place ? &in : &out, in_place ? c->view.rank : 0),
             with_all(c, true, &in, -1), varied, in_place);
}

GP_SLOW void gp_check_alltoall(struct gp_call *c, gp_word sendbuf, struct gp_blocks out,
                               struct gp_blocks in, bool varied)
{
    bool in_place = c->view.object && sendbuf == gp_mpi.in_place;
    exchange(c, GP_NO_ROOT, with_all(c, true, in_place ? &in : &out, -1),
             with_all(c, true, &in, -1), varied, in_place);
}
