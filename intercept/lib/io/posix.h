#pragma once
#include "core/base.h"

void gp_wrap_file_calls(void);
const void *gp_file_call_behind(const void *address, const char **name);
