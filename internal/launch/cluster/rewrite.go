package cluster

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/ipm"
)

// findSelf is shell code that has "$0" name gprof-mpi: at our path if it is there, or else on the host's PATH.
const findSelf = `export PATH="${0%/*}:$PATH"; "$(command -v "${0##*/}" || echo gprof-mpi)" node`

// enterScript stands before each program. It asks gprof-mpi on the host for the variables to set, and becomes
// the program whatever comes of that. Like the launchers, it also looks for the program in the current folder.
// The answer comes on descriptor 3, since another preloaded tool may print.
const enterScript = `eval "$(` + findSelf + ` "$1" 3>&1 </dev/null >/dev/null 2>&1 || ` +
	`[ "${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${SLURM_LOCALID:-0}}}" != 0 ] || ` +
	`echo "gprof-mpi: the ranks on $(uname -n) run without profiling; copy this gprof-mpi to $0 there" >&2)"; ` +
	`shift; command -v "$1" >/dev/null || { gprof_mpi=$1; shift; set -- "./$gprof_mpi" "$@"; [ -e "$1" ] || ` +
	`{ printf 'gprof-mpi: %s is not on %s; copy the program there\n' "$gprof_mpi" "$(uname -n)" >&2; exit 127; }; }; exec "$@"`

// settingsOf returns the variables that a rank needs, other than those that name files of this host.
func settingsOf(env environ.List) environ.List {
	ofIPM := ipm.VariablesIn(env.Get)
	return env.Keep(func(name string) bool {
		return slices.Contains(ofIPM, name) || strings.HasPrefix(name, "GPROF_MPI_") &&
			!slices.Contains([]string{"GPROF_MPI_EXE", "GPROF_MPI_CC", "GPROF_MPI_RUN_PID"}, name)
	})
}

// narrowsEnvironment reports whether the launcher is told to keep our variables from the ranks.
func (l *line) narrowsEnvironment(env environ.List) bool {
	if l.dialect == srun {
		o, _ := l.last("export")
		list := cmp.Or(o.value(), env.Get("SRUN_EXPORT_ENV"), env.Get("SLURM_EXPORT_ENV"), "ALL")
		return !slices.Contains(strings.Split(strings.ToUpper(list), ","), "ALL") || strings.Contains(list, "LD_PRELOAD=")
	}
	return slices.ContainsFunc(l.options, func(o option) bool {
		setsPreload := strings.HasPrefix(o.value(), "LD_PRELOAD=") || o.value() == "LD_PRELOAD" && len(o.values) == 2
		return l.dialect.narrowing[o.name] || setsPreload
	})
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// wrapped returns the arguments and environment with which every rank gets the library from its own host.
// Our own is not preloaded: where another host has a file of that name, it may be anybody's.
func (l *line) wrapped(env environ.List, r request) ([]string, environ.List) {
	shell := []string{"/bin/sh"}
	// dash drops variables that it cannot name, such as bash's exported functions.
	odd := len(env.Keep(plainName.MatchString)) < len(env) || slices.ContainsFunc(l.options, func(o option) bool {
		name, _, _ := strings.Cut(o.value(), "=")
		return (o.name == "env" || o.name == "genv" || o.name == "x" && l.dialect == openMPI) && !plainName.MatchString(name)
	})
	if _, err := os.Stat("/bin/bash"); err == nil && odd {
		shell = []string{"/bin/bash", "--norc", "-p"}
	}
	r.Do, r.Settings = doEnter, settingsOf(env)
	args := inserted(l.args, l.programs, append(shell, "-c", enterScript, env.Get("GPROF_MPI_EXE"), r.token())...)
	if _, named := l.last("J", "job-name"); l.dialect == srun && !named && env.Get("SLURM_JOB_ID")+env.Get("SLURM_JOB_NAME") == "" {
		args = slices.Insert(args, 1, "--job-name="+filepath.Base(l.args[l.programs[0]]))
	}
	// Even if it is empty: Open MPI warns of a variable that -x names and that is not set.
	return args, env.Set("LD_PRELOAD", strings.Join(env.Preloads(), ":"))
}

// forwarded returns the arguments and environment with which our variables reach other hosts.
// Only Open MPI needs telling, and it refuses -x together with its own list.
func (l *line) forwarded(env environ.List, list envList) ([]string, environ.List) {
	if l.dialect != openMPI {
		return l.args, env
	}
	variables := environ.List{"LD_PRELOAD=" + env.Get("LD_PRELOAD"), "GPROF_MPI_EXE=" + env.Get("GPROF_MPI_EXE")}
	variables = append(variables, settingsOf(env)...)
	if i := l.listArgument(); i > 0 {
		args := slices.Clone(l.args)
		args[i] = list.with(variables)
		return args, env
	}
	if list.inUse { // the variable takes the place of any file's list
		return l.args, env.Set(parameterPrefix+listParameter, list.with(variables))
	}
	var options []string
	for _, variable := range variables {
		name, _, _ := strings.Cut(variable, "=")
		options = append(options, "-x", name)
	}
	return inserted(l.args, l.starts, options...), env
}
