/* Entry points for fork.c. Each notes one argument and jumps to the runtime, since __kmpc_fork_call
 * takes any number of them. Only scratch registers are touched. */
#include "core/assembly.inc"

.section gp_not_mpi, "ax", %progbits

.macro fork_entry name, index, x86_register, arm_register
    .balign 16
function \name
    .cfi_startproc
#if defined(__x86_64__)
    endbr64
    movq gp_forked_body@gottpoff(%rip), %r11
    movq %\x86_register, %fs:(%r11)
    jmp *(gp_forks + 32 * \index + 16)(%rip)
#else
    hint #34 /* bti c */
    adrp x16, :gottprel:gp_forked_body
    ldr x16, [x16, #:gottprel_lo12:gp_forked_body]
    mrs x17, tpidr_el0
    str \arm_register, [x17, x16]
    adrp x16, gp_forks
    add x16, x16, :lo12:gp_forks
    ldr x16, [x16, #32 * \index + 16]
    br x16
#endif
    .cfi_endproc
    .size \name, . - \name
.endm

fork_entry gp_kmpc_fork_entry, 0, rdx, x2
fork_entry gp_gomp_fork_entry, 1, rdi, x0
fork_entry gp_teams_fork_entry, 2, rdx, x2
