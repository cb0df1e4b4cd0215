#include "core/assembly.inc"

#if defined(__x86_64__)
/* Where the sampling handler returns to, by one system call. Unwinders know a signal's frame by these very bytes. */
    nop
function gp_return_from_signal
    movq $15, %rax
    syscall
    .size gp_return_from_signal, . - gp_return_from_signal
#endif
