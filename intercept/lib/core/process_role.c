/* Recognises the user's own program before it has MPI: a serial program, or an
 * interpreter that will load MPI later. Also recognises a launcher. Runs once, while
 * libraries are loaded, and may allocate. */
#include "core/process_role.h"

#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "core/system.h"

static bool is_launcher(const char *name)
{
    static const char *const prefixes[] = {"mpirun", "mpiexec", "orte",  "prte",
                                           "hydra_", "oshrun",  "srun",  "slurm",
                                           "aprun",  "jsrun",   "palsd", "flux"};
    for (size_t i = 0; i < GP_LENGTH(prefixes); i++)
        if (gp_has_prefix(name, prefixes[i]))
            return true;
    return false;
}

/* Shells, and commands that only start another. */
static bool is_shell_or_wrapper(const char *name)
{
    static const char *const names[] = {
        "sh",      "bash",    "dash", "zsh",  "ksh",     "mksh",   "csh",      "tcsh",
        "fish",    "busybox", "env",  "time", "timeout", "nice",   "nohup",    "stdbuf",
        "taskset", "numactl", "ssh",  "make", "sbatch",  "salloc", "gprof-mpi"};
    for (size_t i = 0; i < GP_LENGTH(names); i++)
        if (!strcmp(name, names[i]))
            return true;
    return false;
}

static const char *program_of(pid_t pid, char *buffer, size_t size)
{
    char link[32];
    (void)snprintf(link, sizeof link, "/proc/%d/exe", pid);
    ssize_t length = readlink(link, buffer, size - 1);
    buffer[length > 0 ? length : 0] = 0;
    return basename(buffer);
}

static bool started_as_rank(char *buffer, size_t size)
{
    if (!getenv("OMPI_COMM_WORLD_RANK") && !getenv("PMI_RANK") && !getenv("SLURM_STEP_ID"))
        return false;
    /* A rank's children have its variables too. Slurm's daemon is root's, and cannot be read. */
    const char *parent = program_of(getppid(), buffer, size), *task = getenv("SLURM_TASK_PID");
    return is_launcher(parent) || (task && gp_parse_number(task, NULL) == getpid());
}

/* Our parent, or if that only times us, its parent. */
static long real_parent(char *buffer, size_t size)
{
    const char *name = program_of(getppid(), buffer, size);
    if (strcmp(name, "time") != 0 && strcmp(name, "timeout") != 0)
        return getppid();
    (void)snprintf(buffer, size, "/proc/%d/stat", getppid());
    FILE *f = fopen(buffer, "re");
    const char *end = f && fgets(buffer, (int)size, f) ? strrchr(buffer, ')') : NULL;
    if (f)
        (void)fclose(f);
    return end ? gp_parse_number(end + strlen(") S "), NULL) : 0;
}

bool gp_is_users_program(void)
{
    char path[1024];
    const char *run = getenv(GP_ENV_RUN_PID);
    long pid = run ? gp_parse_number(run, NULL) : -1;
    if ((!run || (pid != getpid() && pid != real_parent(path, sizeof path))) &&
        !started_as_rank(path, sizeof path))
        return false;
    const char *name = program_of(getpid(), path, sizeof path);
    return !is_launcher(name) && !is_shell_or_wrapper(name) &&
           !is_launcher(program_invocation_short_name);
}

#ifdef __GLIBC__
/* Launchers that people call, as opposed to those that these start. */
static bool is_front_end(const char *name)
{
    static const char *const names[] = {"mpirun", "mpiexec", "orterun", "prterun", "srun"};
    for (size_t i = 0; i < GP_LENGTH(names); i++)
        if (gp_has_prefix(name, names[i]) && strchr(".", name[strlen(names[i])]))
            return true;
    return false;
}

/* In a launcher that a script under `run` has started, this does not return: gprof-mpi takes the
 * process over and starts the launcher again, so as to reach other nodes. */
static void hand_launcher_to_run(int count, char **arguments)
{
    enum { OURS = 4 };
    GP_KEEP_ERRNO;
    char own[1024], *run = getenv(GP_ENV_EXE), *path = (char *)getauxval(AT_EXECFN);
    if (!run || !path || count < 2 || !getenv(GP_ENV_RUN_PID) || getenv(GP_ENV_LAUNCH) ||
        !is_front_end(program_of(getpid(), own, sizeof own)))
        return;
    char **command = calloc((size_t)count + OURS + 1, sizeof *command);
    if (!command)
        return;
    memcpy(command, (char *[OURS]){"gprof-mpi", "node", "launch", path}, OURS * sizeof *command);
    memcpy(command + OURS, arguments, (size_t)count * sizeof *command);
    execv(run, command);
    free(command);
}

/* glibc passes these the arguments of main. A constructor loses them in link-time optimisation.
 * Were this one const, gcc could find that its section conflicts with the constructors'. */
__attribute__((section(".init_array"),
               used)) static void (*hand_over_on_load)(int, char **) = hand_launcher_to_run;
#endif
