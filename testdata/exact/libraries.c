/* Loads libraries that are built from kernel_plugin.c, each of which burns 0.2 s in `run`.
 *
 * `libraries many N` keeps lib/0.so to lib/N-1.so loaded, and runs the first, middle and last.
 * The last two run again when one has been deleted, and the other replaced by other.so.
 *
 * `libraries HOW FILE...` makes each file plugin.so in turn, loads it, runs it and closes it.
 * HOW is "overwrite", which keeps the inode, or "recreate", which deletes first. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

static void require(int truth, const char *what)
{
    if (!truth) {
        perror(what);
        exit(1);
    }
}

static void *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    require(library != NULL, path);
    return library;
}

static void run(void *library)
{
    ((void (*)(void))dlsym(library, "run"))();
}

static const char *numbered(long number)
{
    static char path[32];
    (void)snprintf(path, sizeof path, "lib/%ld.so", number);
    return path;
}

/* The libraries stay open, so a second dlopen finds the same one. */
static void many(long count)
{
    void *extra = load("./other.so");
    for (long i = 0; i < count; i++)
        load(numbered(i));
    void *middle = load(numbered(count / 2)), *last = load(numbered(count - 1));
    run(load(numbered(0)));
    run(middle);
    run(last);
    dlclose(extra); /* the profiler has read the samples so far when this returns */
    require(unlink(numbered(count / 2)) == 0, "unlink");
    require(rename("other.so", numbered(count - 1)) == 0, "rename");
    run(middle);
    run(last);
}

static void copy(const char *from, const char *to)
{
    int source = open(from, O_RDONLY), target = open(to, O_WRONLY | O_CREAT | O_TRUNC, 0755);
    require(source >= 0 && target >= 0, to);
    while (sendfile(target, source, NULL, 1 << 20) > 0)
        ;
    close(source);
    close(target);
}

int main(int argc, char **argv)
{
    require(argc > 2, "arguments");
    if (!strcmp(argv[1], "many")) {
        many(strtol(argv[2], NULL, 10));
        return 0;
    }
    for (int i = 2; i < argc; i++) {
        if (!strcmp(argv[1], "recreate"))
            unlink("plugin.so");
        copy(argv[i], "plugin.so");
        void *plugin = load("./plugin.so");
        run(plugin);
        dlclose(plugin);
    }
    return 0;
}
