#pragma once

/* Starts the collector on a listening socket. Returns 0 or an errno value. */
int gp_spawn_collector(int listener);
