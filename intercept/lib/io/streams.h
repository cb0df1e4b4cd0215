#pragma once

void gp_wrap_streams(void);
