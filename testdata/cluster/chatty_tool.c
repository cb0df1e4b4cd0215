/* A preloaded tool that prints, in every process, something that no shell can run. */
#include <unistd.h>

__attribute__((constructor)) static void loaded(void)
{
    static const char text[] = "tool (v1) loaded\n";
    if (write(1, text, sizeof text - 1) < 0)
        _exit(1);
}
