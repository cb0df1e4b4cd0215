/* Under --check, a rank records its calls' arguments before it makes them. They are compared
 * with the other side's when the result is read. */
#pragma once
#include "bytes.h"
#include "comm_table.h"

enum { GP_NO_ROOT = INT32_MIN };

/* check.c: the records, and messages. */
void gp_check_start(void);
void gp_check_send(struct gp_call *c, int64_t count, gp_handle type, int tag);
void gp_check_receive(struct gp_call *c, int64_t count, gp_handle type, int tag);
/* A matched probe has a record until its message is received. */
void gp_check_probed(struct gp_call *c);
void gp_check_withdraw(uint16_t checked);
void gp_check_matched(struct gp_call *c, int64_t count, gp_handle type);
/* A persistent request's record stands for no call, and each start repeats it. */
void gp_check_prepared(struct gp_call *c, uint8_t kind, int64_t count, gp_handle type, int tag);
uint16_t gp_check_again(uint16_t pattern);
/* After a call. A status is given if it has completed a receive. */
void gp_check_end(struct gp_call *c, gp_word status);
/* A receive's request has ended. The status is 0 if there is none to believe. */
void gp_check_completed(uint16_t checked, const struct gp_object *object, gp_word status,
                        bool cancelling);
/* Fills in a record's site, function and communicator, and adds it. Returns 1 + its index, or 0. */
uint16_t gp_check_add(const struct gp_call *c, struct gp_check record);

/* check_collective.c */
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

/* Adds the communicators to which any record refers. */
void gp_check_comms(struct gp_comm_set *comms);
