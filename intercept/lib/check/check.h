/* Under --check, a rank records its calls' arguments before it makes them. They are compared
 * with the other side's when the result is read. */
#pragma once
#include "mpi/bytes.h"
#include "mpi/checker.h"

enum { GP_NO_ROOT = INT32_MIN };

/* records.c: the records, and messages. */
void gp_check_send(struct gp_call *c, int64_t count, gp_handle type, int tag);
void gp_check_receive(struct gp_call *c, int64_t count, gp_handle type, int tag);
void gp_check_matched(struct gp_call *c, int64_t count, gp_handle type);
/* A persistent request's record stands for no call, and each start repeats it. */
void gp_check_prepared(struct gp_call *c, uint8_t kind, int64_t count, gp_handle type, int tag);
/* After a call. A status is given if it has completed a receive. */
void gp_check_end(struct gp_call *c, gp_word status);
/* Fills in a record's site, function and communicator, and adds it. Returns 1 + its index, or 0. */
uint16_t gp_check_add(const struct gp_call *c, struct gp_check record);
GP_EXTERN const struct gp_checker gp_check_hooks;

/* collective.c */
void gp_check_collective(struct gp_call *c, int root, gp_handle op);
void gp_check_alike(struct gp_call *c, int root, gp_handle op, int64_t count, gp_handle type);
void gp_check_reduce_scatter(struct gp_call *c, gp_handle op, struct gp_blocks blocks);
void gp_check_gather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out, struct gp_blocks in,
                     int root, bool varied);
void gp_check_scatter(struct gp_call *c, struct gp_blocks out, gp_word recvbuf, struct gp_blocks in,
                      int root, bool varied);
void gp_check_allgather(struct gp_call *c, gp_word sendbuf, struct gp_blocks out,
                        struct gp_blocks in, bool varied);
void gp_check_alltoall(struct gp_call *c, gp_word sendbuf, struct gp_blocks out,
                       struct gp_blocks in, bool varied);

/* signature.c: returns 1 + the index of a datatype's signature, or 0 if it is not needed or not
 * known. */
uint16_t gp_signature(int64_t count, gp_handle type);
/* The type is about to be freed. */
void gp_signature_forget(gp_handle type);
