/* The sources of data, in the order in which their hooks are called. It holds no code. */
#include "core/source.h"

/* X(name) stands for the gp_name_source that name/source.c defines. */
#define SOURCES(X)                                                                                 \
    X(python)                                                                                      \
    X(path)                                                                                        \
    X(mpi)                                                                                         \
    X(sample)                                                                                      \
    X(state)                                                                                       \
    X(io)                                                                                          \
    X(openmp)                                                                                      \
    X(gpu)                                                                                         \
    X(check)

#define DECLARE(name) GP_EXTERN const struct gp_source gp_##name##_source;
SOURCES(DECLARE)

#define ADDRESS(name) &gp_##name##_source,
const struct gp_source *const gp_sources[] = {SOURCES(ADDRESS) NULL};
