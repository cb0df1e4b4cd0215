/* The library's entry points. Each stores its symbol's number in the first
 * word of gp_self and jumps to a wrapper, which therefore sees the caller's
 * own arguments and return address. Only scratch registers are touched. */

#if defined(__x86_64__) && defined(__CET__)
#include <cet.h>
#endif

/* Without this note, loading the library would make the stack executable. */
.section .note.GNU-stack, "", %progbits
.text

.macro entry name, number, wrapper
    .globl \name
    .type \name, %function
    .p2align 3
\name:
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    movq gp_self@gottpoff(%rip), %r11
    movl $\number, %fs:(%r11)
    jmp \wrapper
#elif defined(__aarch64__)
    hint #34 /* bti c */
    adrp x16, :gottprel:gp_self
    ldr x16, [x16, #:gottprel_lo12:gp_self]
    mrs x17, tpidr_el0
    mov w9, #\number
    str w9, [x17, x16]
    b \wrapper
#else
#error "gprof-mpi records on x86-64 and arm64 only"
#endif
    .cfi_endproc
    .size \name, . - \name
.endm

.macro private_entry name, number, wrapper
    .hidden \name
    entry \name, \number, \wrapper
.endm
