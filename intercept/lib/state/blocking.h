#pragma once
#include "core/base.h"

void gp_wrap_blocking_calls(void);
const void *gp_blocking_call_behind(const void *address, const char **name);
