package mpitest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const (
	// timeLimit bounds every command.
	timeLimit = 3 * time.Minute
	// nobody runs the jobs when the tests run as root.
	nobody = 65534
	// prebuilt names a checkout whose bin/gprof-mpi is to be tested, by a test binary from another machine.
	prebuilt = "GPROF_MPI_TEST_PREBUILT"
)

// Repository returns the path of a file of this project.
func Repository(parts ...string) string {
	if root := os.Getenv(prebuilt); root != "" {
		return filepath.Join(append([]string{root}, parts...)...)
	}
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{file, "../../.."}, parts...)...)
}

// shared holds gprof-mpi and its cache, for all tests of a package.
var shared string

// Main runs a package's tests, and removes what they shared.
func Main(m *testing.M) {
	var err error
	if shared, err = userFolder("gprof-mpi-shared-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(shared)
	m.Run()
}

func userFolder(pattern string) (string, error) {
	dir, err := os.MkdirTemp("", pattern)
	if err == nil && os.Geteuid() == 0 {
		err = os.Chown(dir, nobody, nobody)
	}
	return dir, err
}

var install = sync.OnceValue(func() error {
	args := []string{"build", "-o", filepath.Join(shared, "gprof-mpi")}
	if Race {
		args = append(args, "-race")
	}
	cmd := exec.Command("go", append(args, "./cmd/gprof-mpi")...)
	if os.Getenv(prebuilt) != "" {
		cmd = exec.Command("cp", "bin/gprof-mpi", shared)
	}
	cmd.Dir = Repository()
	// Reading the sources tells the test cache that the results depend on them.
	_ = filepath.WalkDir(cmd.Dir, func(path string, d os.DirEntry, _ error) error {
		if strings.HasPrefix(d.Name(), ".") && d.IsDir() {
			return filepath.SkipDir
		}
		_, _ = os.Stat(path)
		return nil
	})
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
})

// Sandbox is a folder in which an ordinary user runs commands. At the end of
// the test, no process may be left in it.
type Sandbox struct {
	*testing.T
	MPI MPI
	Dir string
	// Executable is gprof-mpi, as the command of that name is run.
	Executable string
	Env        []string
	// CUDAFlags build a program against the driver of SimulateGPU.
	CUDAFlags []string
	// enter runs a command on a cluster's first host.
	enter string
}

// New makes a sandbox with the settings of an MPI.
func New(t *testing.T, m MPI) *Sandbox {
	t.Helper()
	if err := install(); err != nil {
		t.Fatal(err)
	}
	dir, err := userFolder("gprof-mpi-test-")
	if err != nil {
		t.Fatal(err)
	}
	s := &Sandbox{T: t, MPI: m, Dir: dir, Executable: filepath.Join(shared, "gprof-mpi")}
	s.Env = append([]string{
		"PATH=" + shared + ":/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8",
		"GPROF_MPI_CACHE=" + filepath.Join(shared, "cache"), "GORACE=atexit_sleep_ms=0",
	}, m.Env...)
	t.Cleanup(s.clean)
	s.Must("gprof-mpi", "lib")
	return s
}

// Processes returns the IDs of the processes that work in the sandbox and whose command line has the given text.
func (s *Sandbox) Processes(text string) []int {
	var pids []int
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	for _, link := range links {
		cwd, _ := os.Readlink(link)
		if !strings.HasPrefix(cwd+"/", s.Dir+"/") {
			continue
		}
		command, _ := os.ReadFile(filepath.Join(link, "../cmdline"))
		if strings.Contains(strings.ReplaceAll(string(command), "\x00", " "), text) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// Eventually reports whether the condition comes true within half a minute.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func (s *Sandbox) clean() {
	if !Eventually(func() bool { return s.Processes("") == nil }) {
		for _, pid := range s.Processes("") {
			command, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
			s.Errorf("process %d was left behind: %q", pid, command)
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	os.RemoveAll(s.Dir)
}

// Path returns the path of a file in the sandbox.
func (s *Sandbox) Path(name string) string { return filepath.Join(s.Dir, name) }

// Write creates an executable file in the sandbox.
func (s *Sandbox) Write(name, content string) {
	s.Helper()
	if err := os.WriteFile(s.Path(name), []byte(content), 0o755); err != nil {
		s.Fatal(err)
	}
}

// Read returns a file's content. A relative path is in the sandbox.
func (s *Sandbox) Read(path string) string {
	s.Helper()
	if !filepath.IsAbs(path) {
		path = s.Path(path)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		s.Fatal(err)
	}
	return string(data)
}

// Compile builds a file of testdata into the sandbox, and returns "./" + name.
func (s *Sandbox) Compile(compiler []string, name, source string, flags ...string) string {
	s.Helper()
	args := slices.Concat(compiler[1:], []string{"-O2", "-g", "-pthread", "-o", name, Repository("testdata", source)}, flags)
	cmd := exec.Command(compiler[0], args...)
	cmd.Dir = s.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		s.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return "./" + name
}

// Build builds an MPI program of testdata as ./app.
func (s *Sandbox) Build(source string, flags ...string) string {
	s.Helper()
	compiler := map[string][]string{".c": s.MPI.CC, ".cc": s.MPI.CXX, ".F90": s.MPI.FC}[filepath.Ext(source)]
	return s.Compile(compiler, "app", source, slices.Concat(flags, s.MPI.Libs)...)
}

// Job is a command in a sandbox. It leads a process group of its own.
type Job struct {
	*exec.Cmd
	Out, Err bytes.Buffer
	s        *Sandbox
}

// Command prepares a command.
func (s *Sandbox) Command(args ...string) *Job { return s.command(timeLimit, args) }

func (s *Sandbox) command(limit time.Duration, args []string) *Job {
	parent := s.Context()
	if limit > timeLimit { // a cluster outlives its test, to be inspected
		parent = context.WithoutCancel(parent)
	}
	ctx, cancel := context.WithTimeout(parent, limit)
	s.Cleanup(cancel)
	if s.enter != "" {
		args = append([]string{s.enter}, args...)
	} else if args[0] == "gprof-mpi" {
		args = append([]string{s.Executable}, args[1:]...)
	}
	j := &Job{Cmd: exec.CommandContext(ctx, args[0], args[1:]...), s: s}
	j.Dir, j.Env, j.Stdout, j.Stderr = s.Dir, s.Env, &j.Out, &j.Err
	j.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		j.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	j.Cancel = func() error { return syscall.Kill(-j.Process.Pid, syscall.SIGTERM) }
	j.WaitDelay = 5 * time.Second
	return j
}

// Begin starts the job.
func (j *Job) Begin() *Job {
	j.s.Helper()
	if err := j.Start(); err != nil {
		j.s.Fatal(err)
	}
	return j
}

// End waits for the job, whatever its exit status.
func (j *Job) End() *Job {
	j.s.Helper()
	if err := j.Wait(); err != nil {
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			j.s.Fatalf("%v\n%s", err, j)
		}
	}
	if strings.Contains(j.Err.String(), "DATA RACE") {
		j.s.Error(j)
	}
	return j
}

// Code returns the exit status, or -1 after a signal.
func (j *Job) Code() int { return j.ProcessState.ExitCode() }

func (j *Job) String() string {
	return fmt.Sprintf("%s: %s\nstdout:\n%s\nstderr:\n%s", j.Cmd, j.ProcessState, &j.Out, &j.Err)
}

// Try runs a command, whatever its exit status.
func (s *Sandbox) Try(args ...string) *Job {
	s.Helper()
	return s.Command(args...).Begin().End()
}

// Must runs a command that has to succeed.
func (s *Sandbox) Must(args ...string) *Job {
	s.Helper()
	j := s.Try(args...)
	if j.Code() != 0 {
		s.Fatal(j)
	}
	return j
}

// EachMPI runs a test in a sandbox of every MPI.
func EachMPI(t *testing.T, test func(s *Sandbox)) {
	Each(t, func(t *testing.T, m MPI) { test(New(t, m)) })
}
