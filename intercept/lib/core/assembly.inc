/* The start of every file in assembly language. */
#if defined(__x86_64__) && defined(__CET__)
#include <cet.h>
#endif

/* Without this note, loading the library would make the stack executable. */
.section .note.GNU-stack, "", %progbits
.text

.macro function name
    .globl \name
    .hidden \name
    .type \name, %function
\name:
.endm
