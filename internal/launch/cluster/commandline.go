package cluster

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
)

// commandLine is a launcher's command line.
type commandLine struct {
	// kind is nil for a launcher that we do not know.
	kind    *launcherKind
	path    string
	args    []string
	options []option
	// A job may have several programs. programs holds the index in args of each, and optionStarts that of its first option.
	optionStarts, programs []int
	// notUnderstood, if it is not empty, says why programs cannot be relied on.
	notUnderstood string
}

type option struct {
	name   string
	values []string
}

func (o option) value() string { return append(o.values, "")[0] }

func launcherKindOf(path string) *launcherKind {
	if filepath.Base(path) == "srun" {
		return srun
	}
	switch mpilib.LauncherFamily(path) {
	case mpilib.OpenMPI:
		return openMPI
	case mpilib.MPICH:
		return hydra
	}
	return nil
}

// parseCommandLine reads arguments from the 0th on. A colon separates the programs of one job.
func parseCommandLine(kind *launcherKind, path string, args []string) *commandLine {
	l := &commandLine{kind: kind, path: path, args: args}
	for start := 1; kind != nil && start <= len(args); {
		end := len(args)
		if colon := slices.Index(args[start:], ":"); colon >= 0 {
			end = start + colon
		}
		l.optionStarts = append(l.optionStarts, start)
		i := start
		for i < end && len(args[i]) > 1 && args[i][0] == '-' && args[i] != "--" {
			i += l.readOption(args[i:end])
		}
		if i < end && args[i] == "--" {
			i++
		}
		if i < end {
			l.programs = append(l.programs, i)
		} else if kind != srun || end == len(args) { // srun gives the last program to those without
			l.notUnderstood = cmp.Or(l.notUnderstood, "it names no program")
		}
		start = end + 1
	}
	return l
}

// readOption notes the option at the start of args, and returns how many of them it takes.
func (l *commandLine) readOption(args []string) int {
	kind := l.kind
	name, value, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	if kind == srun && !strings.HasPrefix(args[0], "--") {
		// Short options may be joined, as in -lOn2, and the last may have its value attached.
		letters := args[0][1:]
		for len(letters) > 1 && kind.flags[letters[:1]] && !strings.ContainsAny(letters[:1], "IKk") { // these have an optional value
			letters = letters[1:]
		}
		name, value, joined = letters[:1], letters[1:], len(letters) > 1
	}
	o := option{name: name}
	following := 0 // how many further arguments are its values
	switch {
	case joined:
		o.values = []string{value}
		if kind.twoValues[name] && kind != hydra {
			following = 1
		}
	case kind.oneValue[name], kind.twoValues[name] && kind == hydra && len(args) > 1 && strings.Contains(args[1], "="):
		following = 1
	case kind.twoValues[name]:
		following = 2
	case !kind.flags[name] && !kind.noRewrite[name] && len(args) > 1 && !strings.HasPrefix(args[1], "-") && !linksMPI(args[1]):
		// Reading on as if it took a value still finds the hosts.
		following = 1
		l.notUnderstood = cmp.Or(l.notUnderstood, fmt.Sprintf("gprof-mpi does not know its option %s", args[0]))
	}
	if kind.noRewrite[name] {
		l.notUnderstood = cmp.Or(l.notUnderstood, fmt.Sprintf("it has the option %s", strings.TrimSuffix(args[0], "="+value)))
	}
	following = min(following, len(args)-1)
	o.values = append(o.values, args[1:1+following]...)
	l.options = append(l.options, o)
	return 1 + following
}

func linksMPI(name string) bool {
	path, _ := exec.LookPath(name)
	return mpilib.Inspect(cmp.Or(path, name)).Library != ""
}

// lastOption returns the last of the options with one of the names.
func (l *commandLine) lastOption(names ...string) (option, bool) {
	for _, o := range slices.Backward(l.options) {
		if slices.Contains(names, o.name) {
			return o, true
		}
	}
	return option{}, false
}

// mcaParameter returns the value that the command line gives to an MCA parameter of Open MPI.
func (l *commandLine) mcaParameter(name string) (value string) {
	for _, o := range l.options {
		if strings.HasSuffix(o.name, "mca") && len(o.values) == 2 && o.values[0] == name {
			value = o.values[1]
		}
	}
	return value
}

// unsuitableForOurLaunch reports whether a parameter or variable redirects or decorates output, places ranks, or lists variables.
func unsuitableForOurLaunch(name string) bool {
	parts := []string{"output", "outfile", "errfile", "xml", "xterm", "report", "rankfile", "rmaps", "hostfile", "host_file"}
	return strings.Contains(name, "_env_list") || slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
}

// connectionOptions returns the options that say how hosts are reached.
func (l *commandLine) connectionOptions() (args []string) {
	for _, o := range l.options {
		dashes := "--"
		if len(o.name) == 1 || l.kind == hydra {
			dashes = "-"
		}
		if l.kind.connection[o.name] && (len(o.values) < 2 || !unsuitableForOurLaunch(o.values[0])) {
			args = append(append(args, dashes+o.name), o.values...)
		}
	}
	return args
}

// insertBefore returns the arguments with more before each of the given indexes.
func insertBefore(args []string, before []int, more ...string) []string {
	args = slices.Clone(args)
	for _, i := range slices.Backward(before) {
		args = slices.Insert(args, i, more...)
	}
	return args
}
