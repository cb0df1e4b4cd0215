package launch

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
	"github.com/gprof-mpi/gprof-mpi/internal/host/rankenv"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// The causes for which a shell has exit statuses of its own.
var (
	ErrNotFound      = errors.New("no such program")
	ErrNotExecutable = errors.New("cannot be executed")
)

// plan is a command that has been checked and is ready to start.
type plan struct {
	process
	// program is the best guess at the user's own program, for naming the result.
	program string
	// placement is not zero if a launcher has started one gprof-mpi for each rank.
	placement rankenv.Placement
	// warning says why the profile will be empty or surprising, if that is known.
	warning string
}

// newPlan checks a command. If ranks is not 0, the plan starts that many through the program's launcher.
func newPlan(command []string, ranks int) (*plan, error) {
	path, err := find(command[0])
	if err != nil {
		return nil, err
	}
	p := &plan{process: process{path: path, args: command}, program: command[0]}
	if mpilib.IsLauncher(path) {
		if ranks > 0 {
			return nil, fmt.Errorf("-n adds a launcher, and %s is one already; give the number of ranks only once", command[0])
		}
		return p, p.checkLaunchedProgram()
	}
	program := mpilib.Inspect(path)
	if len(program.Missing) > 0 {
		return nil, fmt.Errorf("%s %w: it needs %s, which the loader cannot find; "+
			"load the module that provides it, or add its folder to LD_LIBRARY_PATH",
			command[0], ErrNotExecutable, strings.Join(program.Missing, " and "))
	}
	p.warnIfStatic(program)
	if slices.Contains([]string{"sbatch", "qsub", "bsub"}, filepath.Base(path)) {
		p.warning = command[0] + " only submits a job; to profile that, put `gprof-mpi run --` inside its script, before the launcher"
	}
	if err := p.addShellIfNeeded(); err != nil {
		return nil, err
	}
	if ranks > 0 {
		if program.Library == "" && !program.StaticMPI { // such as env or numactl
			program = p.findAmongArguments()
		}
		if scriptCallsLauncher(path) {
			p.warning = fmt.Sprintf("%s seems to have a launcher of its own, and -n runs all of it %d times; "+
				"if that is not meant, leave -n out", command[0], ranks)
		}
		return p, p.addLauncher(program, ranks)
	}
	// An interactive shell in an allocation has a rank's variables too.
	placement := rankenv.Of(os.Getpid(), os.Environ())
	if placement.Launch != "" && placement.Size != 1 && os.Getenv("SLURM_PTY_PORT") == "" {
		p.placement = placement
		if !program.Suits(placement.Family) {
			return nil, wrongLauncher(p.program, program, "its launcher", placement.Family)
		}
	}
	return p, nil
}

// find resolves a command as a shell does.
func find(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err == nil || errors.Is(err, exec.ErrDot) {
		return path, nil
	}
	info, statErr := os.Stat(name)
	switch {
	case !strings.Contains(name, "/") && statErr == nil && !info.IsDir():
		return "", fmt.Errorf("%s: %w on PATH; for the file in this folder, write ./%s", name, ErrNotFound, name)
	case mpilib.IsLauncher(name) && statErr != nil:
		return "", fmt.Errorf("%s: %w; install an MPI or load its module", name, ErrNotFound)
	case !strings.Contains(name, "/") || errors.Is(statErr, fs.ErrNotExist):
		return "", fmt.Errorf("%s: %w; check the name, and that it has been built", name, ErrNotFound)
	case statErr != nil:
		return "", fmt.Errorf("%s %w: %w; check the path", name, ErrNotExecutable, errors.Unwrap(statErr))
	case info.IsDir():
		return "", fmt.Errorf("%s %w: it is a folder; name the program in it", name, ErrNotExecutable)
	}
	return "", fmt.Errorf("%s %w: permission denied; try chmod +x %s", name, ErrNotExecutable, human.Command(name))
}

// addShellIfNeeded arranges for a script without a #! line to run as it does from a shell.
func (p *plan) addShellIfNeeded() error {
	f, err := os.Open(p.path)
	if err != nil {
		return nil // an unreadable file can still be an executable
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 256))
	line, _, _ := bytes.Cut(head, []byte("\n"))
	if rest, ok := bytes.CutPrefix(line, []byte("#!")); ok {
		name, _, _ := strings.Cut(strings.TrimLeft(strings.ReplaceAll(string(rest), "\t", " "), " "), " ")
		if name != "" && unix.Access(name, unix.X_OK) != nil {
			return fmt.Errorf("%s %w: its #! line names %q, which is not there; "+
				"correct that line, or remove Windows line ends with dos2unix", p.program, ErrNotExecutable, name)
		}
		return nil
	}
	if bytes.IndexByte(line, 0) >= 0 {
		return nil
	}
	// bash, because cluster scripts use the `module` function that it inherits.
	shell, err := exec.LookPath("bash")
	if err != nil {
		shell = "/bin/sh"
	}
	p.path, p.args = shell, slices.Concat([]string{shell, p.path}, p.args[1:])
	return nil
}

// scriptCallsLauncher reports whether the file at path is a small script with a line that begins with a launcher.
func scriptCallsLauncher(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Size() > 64<<10 {
		return false
	}
	script, _ := os.ReadFile(path)
	for line := range strings.Lines(string(script)) {
		if fields := strings.Fields(line); len(fields) > 1 && mpilib.IsLauncher(fields[0]) {
			return true
		}
	}
	return false
}

func (p *plan) warnIfStatic(program mpilib.Program) {
	switch {
	case program.StaticMPI:
		p.warning = fmt.Sprintf("%s has MPI linked in statically, so its calls cannot be seen; "+
			"link it against the shared MPI library (without -static)", p.program)
	case program.Static:
		p.warning = fmt.Sprintf("%s is statically linked, so only dynamically linked programs that it starts "+
			"can be profiled; link it without -static", p.program)
	}
}
