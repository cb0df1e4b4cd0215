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
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// runNode is shell code that runs `gprof-mpi node`: from our own path, which is "$0", or else from the host's PATH.
const runNode = `export PATH="${0%/*}:$PATH"; "$(command -v "${0##*/}" || echo gprof-mpi)" node`

// rankScript is put before each program. It asks gprof-mpi on the host for the variables to set, and executes
// the program even if that fails. Like the launchers, it also looks for the program in the current folder.
// The answer comes on descriptor 3, since another preloaded tool may print.
const rankScript = `eval "$(` + runNode + ` "$1" 3>&1 </dev/null >/dev/null 2>&1 || ` +
	`[ "${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${SLURM_LOCALID:-0}}}" != 0 ] || ` +
	`echo "gprof-mpi: the ranks on $(uname -n) run without profiling; copy this gprof-mpi to $0 there" >&2)"; ` +
	`shift; command -v "$1" >/dev/null || { gprof_mpi=$1; shift; set -- "./$gprof_mpi" "$@"; [ -e "$1" ] || ` +
	`{ printf 'gprof-mpi: %s is not on %s; copy the program there\n' "$gprof_mpi" "$(uname -n)" >&2; exit 127; }; }; exec "$@"`

// rankSettings returns the variables that a rank needs, other than those that name files of this host.
func rankSettings(env environ.List) environ.List {
	ipmVariables := ipm.VariablesIn(env.Get)
	return env.Keep(func(name string) bool {
		return slices.Contains(ipmVariables, name) || settings.SentToOtherHosts(name)
	})
}

// filtersEnvironment reports whether the launcher is told to keep our variables from the ranks.
func (l *commandLine) filtersEnvironment(env environ.List) bool {
	if l.kind == srun {
		o, _ := l.lastOption("export")
		list := cmp.Or(o.value(), env.Get("SRUN_EXPORT_ENV"), env.Get("SLURM_EXPORT_ENV"), "ALL")
		return !slices.Contains(strings.Split(strings.ToUpper(list), ","), "ALL") || strings.Contains(list, "LD_PRELOAD=")
	}
	return slices.ContainsFunc(l.options, func(o option) bool {
		setsPreload := strings.HasPrefix(o.value(), "LD_PRELOAD=") || o.value() == "LD_PRELOAD" && len(o.values) == 2
		return l.kind.envFilters[o.name] || setsPreload
	})
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// withRankScript returns the arguments and environment with which every rank gets the library from its own host.
// Our own is not preloaded: where another host has a file of that name, it may be anybody's.
func (l *commandLine) withRankScript(env environ.List, r request) ([]string, environ.List) {
	shell := []string{"/bin/sh"}
	// dash drops variables that it cannot name, such as bash's exported functions.
	hasOddNames := len(env.Keep(plainName.MatchString)) < len(env) || slices.ContainsFunc(l.options, func(o option) bool {
		name, _, _ := strings.Cut(o.value(), "=")
		return (o.name == "env" || o.name == "genv" || o.name == "x" && l.kind == openMPI) && !plainName.MatchString(name)
	})
	if _, err := os.Stat("/bin/bash"); err == nil && hasOddNames {
		shell = []string{"/bin/bash", "--norc", "-p"}
	}
	r.Action = actionSetUpRank
	r.Settings = rankSettings(env)
	args := insertBefore(l.args, l.programs, append(shell, "-c", rankScript, env.Get(settings.Executable.Name), r.encode())...)
	if _, hasName := l.lastOption("J", "job-name"); l.kind == srun && !hasName && env.Get("SLURM_JOB_ID")+env.Get("SLURM_JOB_NAME") == "" {
		args = slices.Insert(args, 1, "--job-name="+filepath.Base(l.args[l.programs[0]]))
	}
	// Even if it is empty: Open MPI warns of a variable that -x names and that is not set.
	return args, env.Set("LD_PRELOAD", strings.Join(env.Preloads(), ":"))
}

// withForwarding returns the arguments and environment with which our variables reach other hosts.
// Only Open MPI needs telling, and it refuses -x together with its own list.
func (l *commandLine) withForwarding(env environ.List, list envList) ([]string, environ.List) {
	if l.kind != openMPI {
		return l.args, env
	}
	variables := environ.List{"LD_PRELOAD=" + env.Get("LD_PRELOAD"), settings.Executable.Name + "=" + env.Get(settings.Executable.Name)}
	variables = append(variables, rankSettings(env)...)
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
	return insertBefore(l.args, l.optionStarts, options...), env
}
