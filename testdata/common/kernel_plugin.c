/* A library for serial.c that spends 0.2 s in a function named by -DKERNEL. */
#include "../include/burn.h"

#ifndef KERNEL
#define KERNEL kernel
#endif

APART static void KERNEL(void)
{
    BURN(0.2);
}

void run(void)
{
    KERNEL();
    NO_TAIL_CALL();
}
