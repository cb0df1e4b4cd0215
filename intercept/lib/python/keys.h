/* Reads a thread's values of pthread's keys. pthread_getspecific would not do in a signal handler:
 * it erases a value that pthread_setspecific has only half stored. */
#pragma once
#include <pthread.h>

#include "core/base.h"

/* glibc keeps the values of so many keys in the thread's descriptor. */
enum { GP_PEEKED_KEYS = 32 };

/* Finds where. Until it has, every value is 0. */
void gp_find_keys(void);
/* Safe in a signal handler. The value may be that of a key which has been deleted. */
uintptr_t gp_peek_at_key(pthread_key_t key);
