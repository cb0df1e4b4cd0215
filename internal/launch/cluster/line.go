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

// line is a launcher's command line.
type line struct {
	// dialect is nil for a launcher that we do not know.
	dialect *dialect
	path    string
	args    []string
	options []option
	// starts holds the index in args of each program's first option, and programs that of the program.
	starts, programs []int
	// unclear says why programs is not to be relied on.
	unclear string
}

type option struct {
	name   string
	values []string
}

func (o option) value() string { return append(o.values, "")[0] }

func dialectOf(path string) *dialect {
	if filepath.Base(path) == "srun" {
		return srun
	}
	return map[mpilib.Family]*dialect{mpilib.OpenMPI: openMPI, mpilib.MPICH: hydra}[mpilib.LauncherFamily(path)]
}

// parse reads arguments from the 0th on. A colon parts the programs of one job.
func parse(d *dialect, path string, args []string) *line {
	l := &line{dialect: d, path: path, args: args}
	for start := 1; d != nil && start <= len(args); {
		end := len(args)
		if colon := slices.Index(args[start:], ":"); colon >= 0 {
			end = start + colon
		}
		l.starts = append(l.starts, start)
		i := start
		for i < end && len(args[i]) > 1 && args[i][0] == '-' && args[i] != "--" {
			i += l.read(args[i:end])
		}
		if i < end && args[i] == "--" {
			i++
		}
		if i < end {
			l.programs = append(l.programs, i)
		} else if d != srun || end == len(args) { // srun gives the last program to those without
			l.unclear = cmp.Or(l.unclear, "it names no program")
		}
		start = end + 1
	}
	return l
}

// read notes the option at the start of args, and returns how many of them it takes.
func (l *line) read(args []string) int {
	d := l.dialect
	name, value, joined := strings.Cut(strings.TrimLeft(args[0], "-"), "=")
	if d == srun && !strings.HasPrefix(args[0], "--") {
		// Letters may stand together, and a value right behind the last.
		letters := args[0][1:]
		for len(letters) > 1 && d.flags[letters[:1]] && !strings.ContainsAny(letters[:1], "IKk") {
			letters = letters[1:]
		}
		name, value, joined = letters[:1], letters[1:], len(letters) > 1
	}
	o, following := option{name: name}, 0
	switch {
	case joined:
		o.values = []string{value}
		if d.double[name] && d != hydra {
			following = 1
		}
	case d.single[name], d.double[name] && d == hydra && len(args) > 1 && strings.Contains(args[1], "="):
		following = 1
	case d.double[name]:
		following = 2
	case !d.flags[name] && !d.opaque[name] && len(args) > 1 && !strings.HasPrefix(args[1], "-") && !linksMPI(args[1]):
		// Reading on as if it took a value still finds the hosts.
		following, l.unclear = 1, cmp.Or(l.unclear, fmt.Sprintf("gprof-mpi does not know its option %s", args[0]))
	}
	if d.opaque[name] {
		l.unclear = cmp.Or(l.unclear, fmt.Sprintf("it has the option %s", strings.TrimSuffix(args[0], "="+value)))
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

// last returns the last of the options with one of the names.
func (l *line) last(names ...string) (option, bool) {
	for _, o := range slices.Backward(l.options) {
		if slices.Contains(names, o.name) {
			return o, true
		}
	}
	return option{}, false
}

// parameter returns the value that the line gives to a parameter of Open MPI.
func (l *line) parameter(name string) (value string) {
	for _, o := range l.options {
		if strings.HasSuffix(o.name, "mca") && len(o.values) == 2 && o.values[0] == name {
			value = o.values[1]
		}
	}
	return value
}

// redirects reports whether a parameter or variable changes where a job's output goes, or how it looks.
func redirects(name string) bool {
	return slices.ContainsFunc([]string{"output", "outfile", "errfile", "xml", "xterm", "report", "rankfile", "rmaps", "hostfile", "host_file"},
		func(part string) bool { return strings.Contains(strings.ToLower(name), part) })
}

// reaching returns the options that say how hosts are reached.
func (l *line) reaching() (args []string) {
	for _, o := range l.options {
		dashes := "--"
		if len(o.name) == 1 || l.dialect == hydra {
			dashes = "-"
		}
		if l.dialect.reaching[o.name] && (len(o.values) < 2 || !redirects(o.values[0]) && !strings.Contains(o.values[0], "_env_list")) {
			args = append(append(args, dashes+o.name), o.values...)
		}
	}
	return args
}

// inserted returns the arguments with more before each of the given indexes.
func inserted(args []string, before []int, more ...string) []string {
	args = slices.Clone(args)
	for _, i := range slices.Backward(before) {
		args = slices.Insert(args, i, more...)
	}
	return args
}
