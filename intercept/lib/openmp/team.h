/* Follows the threads of OpenMP's teams through their regions, whichever the runtime is. */
#pragma once
#include "openmp/regions.h"
#include "state/wait.h"

/* A thread's place in its innermost team. */
struct gp_member {
    struct gp_team *team; /* NULL outside any, and in one that is not recorded */
    /* When it last began to work, and its time in MPI and in locks by then. */
    uint64_t since, mpi, locked;
    /* The busiest thread's work up to the last barrier, and its own since. */
    uint64_t clock;
    uint64_t all_mpi; /* in this call of the region */
    uint32_t barriers;
    bool is_master, is_counted;
};

/* One call of a parallel region. Its threads share the first cache line. */
struct gp_team { // NOLINT(clang-analyzer-optin.performance.Padding)
    void *first_word; /* of the region's data, where libgomp looks for its task reductions */
    void (*body)(void *);
    void *data;
    uint64_t worked, mpi;
    /* The latest clock at a barrier. A quick thread may be at the next, so they take turns. */
    uint64_t busiest[2];
    uint32_t threads;
    uint16_t row;
    bool is_first; /* of its row, which must learn the team's size even if the call never ends */

    uint64_t start __attribute__((aligned(64)));
    uint64_t locked, longest_mpi;
    struct gp_parallel_part added; /* what its row has of it so far */
    struct gp_member outer;
    bool nested;
};

/* In the thread that opens a region, from the wrapper whose frame and return address are given.
 * The first returns NULL if the region is not recorded. */
struct gp_team *gp_team_opens(uintptr_t body, uintptr_t return_address, uintptr_t frame);
void gp_team_closes(uintptr_t frame, const char *callee);

/* In each of its threads, around the region's body. The team may be NULL. */
void gp_member_begins(struct gp_team *team, bool is_master);
void gp_member_ends(void);
/* A worker has nothing to do, and touches no team. */
void gp_member_idles(void);

/* Around a wait for the team or for tasks. The first says whether the second is needed. */
bool gp_member_waits(void);
void gp_member_resumes(bool after_barrier, uintptr_t frame, const char *callee);

/* Around a task that a waiting thread runs. The first returns the state to go back to. */
uint8_t gp_task_begins(uintptr_t frame);
void gp_task_ends(uint8_t state);

/* In a forked child. */
void gp_forget_teams(void);
