/* Uses files in every way that libc has, each file in its own way, and also what is no file of the
 * program's. With the argument "many" it writes more files than a table holds. */
#include <fcntl.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#include <wchar.h>

static char data[1 << 16];

static long must(long result)
{
    if (result < 0)
        abort();
    return result;
}

static int create(const char *path)
{
    return (int)must(open(path, O_RDWR | O_CREAT | O_TRUNC, 0644));
}

static void by_descriptors(void)
{
    struct iovec parts[] = {{data, 10}, {data, 300}};
    volatile size_t unknown = 77; /* so that a fortified build calls __read_chk */
    volatile int flags = O_RDONLY;
    int fd = create("posix.dat");
    for (int i = 0; i < 100; i++)
        must(write(fd, data, 8));
    must(pwrite(fd, data, sizeof data, 800));
    must(writev(fd, parts, 2));
    must(pwritev(fd, parts, 2, 0));
    must(fsync(fd));
    must(fdatasync(fd));
    int copy = (int)must(dup(fd));
    must(close(fd));
    must(write(copy, data, 5));
    must(close(copy));
    fd = (int)must(open("./posix.dat", flags));
    must(read(fd, data, unknown));
    must(pread(fd, data, unknown, 1000));
    must(readv(fd, parts, 2));
    while (must(read(fd, data, 30000)))
        ;
    int target = create("sent.dat");
    must(sendfile(target, fd, &(off_t){0}, 4000));
    must(close(target));
    must(close(fd));
}

static void by_streams(void)
{
    FILE *f = fopen("stdio.dat", "w");
    for (int i = 0; i < 20000; i++)
        must(fprintf(f, "%d\n", i));
    if (fwrite(data, 1, sizeof data, f) != sizeof data || !(f = freopen("stdio.dat", "r", f)))
        abort();
    for (char line[16]; fgets(line, sizeof line, f);)
        ;
    must(fclose(f));
    f = fopen("wide.dat", "w");
    must(fwprintf(f, L"%d wide characters\n", 19));
    must(fclose(f));
    must(fputs("flushed at exit\n", fopen("unclosed.dat", "w")));
}

/* The number of a file's descriptor is used again for a pipe and a socket, and then for a file. */
static void not_files(void)
{
    int ends[2];
    must(pipe(ends));
    must(write(ends[1], data, 111));
    must(read(ends[0], data, 111));
    int fd = create("redirected.dat");
    must(dup2(fd, ends[1]));
    must(write(ends[1], data, 222));
    close(fd), close(ends[0]), close(ends[1]);
    must(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
    must(write(ends[0], data, 333));
    must(read(ends[1], data, 333));
    close(ends[0]), close(ends[1]);
    fd = (int)must(open("/dev/null", O_WRONLY));
    must(write(fd, data, 444));
    close(fd);
    fd = (int)must(open("/proc/self/stat", O_RDONLY));
    must(read(fd, data, 555));
    close(fd);
}

/* Neither the first descriptor is closed, nor the second opened, by a function of that name. */
static void after_a_pipe(void)
{
    FILE *child = popen("cat >/dev/null", "w"); // NOLINT(cert-env33-c)
    must(write(fileno(child), data, 666));
    must(pclose(child));
    int fd = (int)must(syscall(SYS_openat, AT_FDCWD, "unseen.dat", O_WRONLY | O_CREAT, 0644));
    must(write(fd, data, 777));
    close(fd);
}

static void *append(void *fd)
{
    for (int i = 0; i < 2000; i++)
        must(write(*(int *)fd, data, 3));
    return NULL;
}

static void by_threads(void)
{
    pthread_t threads[3];
    int fd = create("threads.dat");
    for (int i = 0; i < 3; i++)
        pthread_create(&threads[i], NULL, append, &fd);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    close(fd);
}

static void write_one(const char *path, size_t size)
{
    int fd = create(path);
    must(write(fd, data, size));
    close(fd);
}

int main(int argc, char **argv)
{
    write_one("before_init.dat", 7);
    MPI_Init(&argc, &argv);
    if (argc > 1) {
        for (int i = 0; i < 5000; i++) {
            (void)snprintf(data, sizeof data, "many.%d", i);
            write_one(data, 2);
        }
    } else {
        by_descriptors();
        not_files();
        after_a_pipe();
        by_threads();
        by_streams();
    }
    MPI_Finalize();
    write_one("after_finalize.dat", 9);
    return 0;
}
