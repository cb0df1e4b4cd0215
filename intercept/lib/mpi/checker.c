/* Where the source that checks arguments leaves its hooks. It holds no code. */
#include "mpi/checker.h"

bool gp_checking;
const struct gp_checker *gp_checker;
