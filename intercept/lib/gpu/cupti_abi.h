/* What the library knows of CUPTI 12 and 13, so that it builds without CUDA. Later versions of a
 * record only add fields at its end. testdata/cuda/layout_check.c holds all of this against
 * NVIDIA's headers. */
#pragma once
#include <stddef.h>
#include <stdint.h>

enum {
    GP_CUPTI_FIRST_12 = 18,
    GP_CUPTI_LAST_12 = 29,
    GP_CUPTI_FIRST_13 = 130000,
    GP_CUPTI_LAST_13 = 139999,

    GP_CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
    GP_CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,

    GP_CUPTI_ACTIVITY_KIND_MEMCPY = 1,
    GP_CUPTI_ACTIVITY_KIND_MEMSET = 2,
    GP_CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
    GP_CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
    GP_CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE = 1,
    GP_CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,

    GP_CUPTI_CB_DOMAIN_DRIVER_API = 1,
    GP_CUPTI_CB_DOMAIN_RUNTIME_API = 2,
    GP_CUPTI_CB_DOMAIN_STATE = 6,
    GP_CUPTI_CBID_STATE_FATAL_ERROR = 1,
    GP_CUPTI_API_ENTER = 0,
    /* More than either domain has. */
    GP_CUPTI_CALLBACKS = 2048,
    /* More than any record that we ask for takes. */
    GP_CUPTI_RECORD_BYTES = 320,
};

struct gp_cupti_kernel {
    uint32_t kind, unused0[3];
    uint64_t start, end, unused1;
    uint32_t device, unused2[15];
    const char *name;
};

/* Also a copy between peers and, from the bytes on, a memset. */
struct gp_cupti_copy {
    uint32_t kind;
    uint8_t direction, source, destination, unused;
    uint64_t bytes, start, end;
    uint32_t device;
};

struct gp_cupti_call {
    uint32_t site;
};
