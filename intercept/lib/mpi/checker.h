/* What the source that checks arguments must hear of beyond the Check rules of the wrappers.
 * It knows its records by numbers above 0. */
#pragma once
#include "mpi/call.h"

struct gp_checker {
    /* A matched probe has a record until its message is received. */
    void (*probed)(struct gp_call *c);
    void (*withdraw)(uint16_t record);
    /* A persistent request starts. Returns the record of this start. */
    uint16_t (*restarted)(uint16_t pattern);
    /* A receive's request has ended. The status is 0 if there is none to believe. */
    void (*completed)(uint16_t record, const struct gp_object *object, gp_word status,
                      bool cancelling);
    /* The type is about to be freed. */
    void (*type_freeing)(gp_handle type);
    /* Adds the communicators to which any record refers. */
    void (*list_comms)(struct gp_comm_set *comms);
};

/* The source sets these as init begins. The first says whether arguments are recorded. */
GP_EXTERN bool gp_checking;
GP_EXTERN const struct gp_checker *gp_checker;
