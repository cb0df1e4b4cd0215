/* Compiles only if what the library knows of CUPTI agrees with NVIDIA's headers. */
#include "gen/layout.gen.h"
#include "gpu/cupti_abi.h"
#include "simulation.h"

#define SAME_FIELD(ours, our_field, theirs, their_field)                                           \
    _Static_assert(offsetof(struct ours, our_field) == offsetof(theirs, their_field) &&            \
                       sizeof((struct ours *)0)->our_field == sizeof((theirs *)0)->their_field,    \
                   #theirs "." #their_field)
#define SAME_WORK(ours, theirs)                                                                    \
    SAME_FIELD(ours, kind, theirs, kind);                                                          \
    SAME_FIELD(ours, start, theirs, start);                                                        \
    SAME_FIELD(ours, end, theirs, end);                                                            \
    SAME_FIELD(ours, device, theirs, deviceId);                                                    \
    _Static_assert(sizeof(theirs) <= GP_CUPTI_RECORD_BYTES, #theirs)
#define SAME_COPY(theirs)                                                                          \
    SAME_WORK(gp_cupti_copy, theirs);                                                              \
    SAME_FIELD(gp_cupti_copy, direction, theirs, copyKind);                                        \
    SAME_FIELD(gp_cupti_copy, source, theirs, srcKind);                                            \
    SAME_FIELD(gp_cupti_copy, destination, theirs, dstKind);                                       \
    SAME_FIELD(gp_cupti_copy, bytes, theirs, bytes)
#define SAME(name) _Static_assert((int)GP_##name == (int)(name), #name)

SAME_WORK(gp_cupti_kernel, kernel_record);
SAME_FIELD(gp_cupti_kernel, name, kernel_record, name);
SAME_COPY(copy_record);
SAME_COPY(CUpti_ActivityMemcpyPtoP4);
SAME_WORK(gp_cupti_copy, CUpti_ActivityMemset4);
SAME_FIELD(gp_cupti_call, site, CUpti_CallbackData, callbackSite);

SAME(CUPTI_ERROR_MAX_LIMIT_REACHED);
SAME(CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED);
SAME(CUPTI_ACTIVITY_KIND_MEMCPY);
SAME(CUPTI_ACTIVITY_KIND_MEMSET);
SAME(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
SAME(CUPTI_ACTIVITY_KIND_MEMCPY2);
SAME(CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
SAME(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
SAME(CUPTI_CB_DOMAIN_DRIVER_API);
SAME(CUPTI_CB_DOMAIN_RUNTIME_API);
SAME(CUPTI_CB_DOMAIN_STATE);
SAME(CUPTI_CBID_STATE_FATAL_ERROR);
SAME(CUPTI_API_ENTER);

_Static_assert(GP_COPY_KINDS == CUPTI_ACTIVITY_MEMCPY_KIND_PTOP + 1, "the kinds of copy");
_Static_assert((int)CUPTI_DRIVER_TRACE_CBID_SIZE < (int)GP_CUPTI_CALLBACKS &&
                   (int)CUPTI_RUNTIME_TRACE_CBID_SIZE < (int)GP_CUPTI_CALLBACKS,
               "the number of callbacks");
_Static_assert((CUPTI_API_VERSION >= GP_CUPTI_FIRST_12 && CUPTI_API_VERSION <= GP_CUPTI_LAST_12) ||
                   (CUPTI_API_VERSION >= GP_CUPTI_FIRST_13 &&
                    CUPTI_API_VERSION <= GP_CUPTI_LAST_13),
               "the version");
