#pragma once

/* In our constructor: tells the sources what is loaded, and later whatever else is. */
void gp_watch_loads(void);
/* After dlclose. */
void gp_notice_unloads(void);
