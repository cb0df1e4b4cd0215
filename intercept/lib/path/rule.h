#pragma once
#include "core/base.h"

/* Where a frame's canonical frame address, the CFA, is. That is its caller's stack pointer. */
enum gp_base {
    GP_STUCK,   /* by no means that we follow */
    GP_AT_ROOT, /* the frame is its thread's first */
    GP_FROM_SP, /* at an offset from the stack pointer */
    GP_FROM_FP,
    GP_BEHIND_FP, /* in the word at an offset from the frame pointer, as in a realigned frame */
};

/* Where the caller's frame pointer is. */
enum gp_saved { GP_UNCHANGED, GP_LOST, GP_AT_CFA, GP_AT_FP };

/* How to get from a frame to its caller's. */
struct gp_rule {
    int32_t cfa_offset, return_offset, fp_offset;
    uint8_t base;  /* a gp_base */
    uint8_t saved; /* a gp_saved */
};

/* Finds the rule at an instruction. Returns false if that is in no loaded file. */
bool gp_find_rule(uintptr_t address, struct gp_rule *rule);
