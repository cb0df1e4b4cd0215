/* The variables that every part of the library uses. It holds no code. */
#include "core/self.h"

struct gp_segment *gp_shared;
uint64_t gp_epoch;
GP_THREAD_LOCAL struct gp_self gp_self;
GP_THREAD_LOCAL volatile bool gp_in_clock;
