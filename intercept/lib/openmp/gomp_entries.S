/* Entry points that stand for libgomp's functions, and for the functions of the program's tasks.
 * Each notes its number and jumps to gomp.c. Only scratch registers are touched. */
#include "core/assembly.inc"
#include "openmp/gomp.h"

.section gp_not_mpi, "ax", %progbits

.macro group wrapper
.rept GP_GOMP_GROUP
    .balign GP_GOMP_ENTRY_SIZE
#if defined(__x86_64__)
    endbr64
    movq gp_gomp_entry@gottpoff(%rip), %r11
    movl $number, %fs:(%r11)
    jmp \wrapper
#else
    hint #34 /* bti c */
    adrp x16, :gottprel:gp_gomp_entry
    ldr x16, [x16, #:gottprel_lo12:gp_gomp_entry]
    mrs x17, tpidr_el0
    mov w9, #number
    str w9, [x17, x16]
    b \wrapper
#endif
    .set number, number + 1
.endr
.endm

    .balign GP_GOMP_ENTRY_SIZE
function gp_gomp_entries
    .cfi_startproc
    .set number, 0
.rept GP_GOMP_COPIES
    group gp_gomp_parallel
    group gp_gomp_wait
    group gp_gomp_task
    group gp_gomp_lock
.endr
    .cfi_endproc
    .size gp_gomp_entries, . - gp_gomp_entries

/* A task's function takes one argument, so the number goes in the second. They lie 16 bytes apart. */
    .balign 16
function gp_task_entries
    .cfi_startproc
    .set number, 0
.rept 1 << GP_GOMP_TASK_BITS
    .balign 16
#if defined(__x86_64__)
    endbr64
    movl $number, %esi
    jmp gp_gomp_run_task
#else
    hint #34
    mov w1, #number
    b gp_gomp_run_task
#endif
    .set number, number + 1
.endr
    .cfi_endproc
    .size gp_task_entries, . - gp_task_entries
