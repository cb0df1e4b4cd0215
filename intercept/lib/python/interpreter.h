#pragma once
#include "core/base.h"

/* The CPython that the process has loaded, if we know its structures. */
struct gp_interpreter {
    const struct gp_python_layout *layout; /* the rest means nothing while this is NULL */
    uintptr_t start, end;                  /* of its file */
    uintptr_t code_type;                   /* the address of PyCode_Type */
};

GP_EXTERN struct gp_interpreter gp_interpreter;

static inline const struct gp_python_layout *gp_python_layout(void)
{
    return gp_load(&gp_interpreter.layout);
}

static inline bool gp_is_in_interpreter(uintptr_t address)
{
    return address >= gp_interpreter.start && address < gp_interpreter.end;
}
