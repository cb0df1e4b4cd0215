/* Links no MPI. It loads each of its arguments privately, as Python does, and
 * calls its step(); then the first one's end(). */
#include <dlfcn.h>
#include <stdio.h>

#ifndef BINDING
#define BINDING RTLD_LOCAL
#endif

int main(int argc, char **argv)
{
    void *first = NULL;
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW | BINDING);
        if (!plugin)
            return fprintf(stderr, "%s\n", dlerror());
        ((void (*)(void))dlsym(plugin, "step"))();
        first = first ? first : plugin;
    }
    return first ? ((int (*)(void))dlsym(first, "end"))() : 2;
}
