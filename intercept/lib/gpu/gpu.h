#pragma once
#include "core/base.h"
#include "gpu/cupti_abi.h"

/* cupti.c */

/* Loads the CUPTI that the collector has named, and returns the new state. */
uint32_t gp_cupti_start(void);
/* In the collector's trial of a CUPTI, this starts it and does not return. */
void gp_cupti_try(const char *path);
/* Whether it holds so many buffers that they should not wait for the next flush. */
bool gp_cupti_crowded(void);
/* Sleeps for less than a second. Returns true, and at once, if CUPTI has passed its cap. */
bool gp_cupti_await_overflow(long nanos);
/* Turn tracing off, and on again. For one thread at a time, and not inside CUPTI's callbacks. */
void gp_cupti_pause(void);
void gp_cupti_resume_if_room(void);
/* Has CUPTI deliver the records that are complete, or by force all. That must be the last flush. */
void gp_cupti_flush(bool force);

/* records.c: one thread at a time may add a record. */
void gp_gpu_add(const void *record);

/* busy.c: notes that a device worked between two readings of the monotonic clock. */
void gp_gpu_was_busy(uint32_t device, uint64_t start, uint64_t end);
