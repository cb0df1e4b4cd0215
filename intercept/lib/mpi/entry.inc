/* The library's entry points. Each stores its number in the first word of gp_self and jumps to a
 * wrapper, which therefore sees the caller's own arguments and return address. Only scratch
 * registers are touched. They lie GP_ENTRY_SIZE bytes apart, and none has a name that the loader
 * knows: redirect.c leads calls to them. */
#include "core/assembly.inc"

.macro entry number, wrapper
    .balign GP_ENTRY_SIZE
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
.endm

.macro entries_begin
    .balign GP_ENTRY_SIZE
function gp_entries
    .cfi_startproc
.endm

.macro entries_end
    .cfi_endproc
    .size gp_entries, . - gp_entries
.endm
