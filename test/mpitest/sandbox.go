package mpitest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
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

// Accuracy says that the machine is idle, so that tests may measure how close the figures come.
var Accuracy = os.Getenv("GPROF_MPI_TEST_ACCURACY") == "1"

// NeedAccuracy skips a test that is such a measurement.
func NeedAccuracy(t *testing.T) {
	t.Helper()
	if !Accuracy {
		t.Skip("it measures accuracy, which needs an idle machine, and runs with `make accuracy`")
	}
}

// shared holds gprof-mpi and its library. `make test` gives all suites the same folder.
var shared = os.Getenv("GPROF_MPI_TEST_SHARED")

// Main runs a suite.
func Main(m *testing.M) {
	// A script's background job ignores Ctrl-C. With a handler here, our jobs do not inherit that.
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	if shared == "" {
		var err error
		shared, err = os.MkdirTemp("", "gprof-mpi-shared-")
		if err != nil {
			panic(err)
		}
		defer os.RemoveAll(shared)
	}
	m.Run()
}

// giveToUser makes a file that of the user who runs the jobs.
func giveToUser(path string) error {
	if os.Geteuid() != 0 {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}

var install = sync.OnceValue(func() error {
	executable := filepath.Join(shared, "gprof-mpi")
	if _, err := os.Stat(executable); err == nil {
		return nil
	}
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", Race), "-o", executable, "./cmd/gprof-mpi")
	if os.Getenv(prebuilt) != "" {
		cmd = exec.Command("cp", "bin/gprof-mpi", shared)
	}
	cmd.Dir = Repository()
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return giveToUser(shared)
})

var compileLibrary sync.Once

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
	dir, err := os.MkdirTemp("", "gprof-mpi-test-")
	if err := errors.Join(err, giveToUser(dir), install()); err != nil {
		t.Fatal(err)
	}
	s := &Sandbox{T: t, MPI: m, Dir: dir, Executable: filepath.Join(shared, "gprof-mpi")}
	s.Env = append([]string{
		"PATH=" + shared + ":/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, "LANG=C.UTF-8",
		"GPROF_MPI_CACHE=" + filepath.Join(shared, "cache"), "GORACE=atexit_sleep_ms=0",
	}, m.Env...)
	t.Cleanup(s.clean)
	compileLibrary.Do(func() { s.Library() })
	return s
}

// Parallel is New for a test that may run beside others.
func Parallel(t *testing.T, m MPI) *Sandbox {
	t.Parallel()
	return New(t, m)
}

// Alone is New for a test that runs beside no other, with at most as many ranks as CPUs. Each rank keeps
// to its own CPU and never yields it: otherwise a busy neighbour gets a whole time slice for each message.
func Alone(t *testing.T, m MPI) *Sandbox {
	if runtime.NumCPU() < 2 {
		t.Skip("it needs a CPU for each of 2 ranks")
	}
	s := New(t, m)
	s.Env = append(s.Env, "OMPI_MCA_mpi_yield_when_idle=0", "HYDRA_BINDING=hwthread",
		"OMPI_MCA_hwloc_base_binding_policy=hwthread", "OMPI_MCA_hwloc_base_use_hwthreads_as_cpus=1")
	return s
}

// EachMPI runs a test in a Parallel sandbox of every MPI.
func EachMPI(t *testing.T, test func(s *Sandbox)) {
	t.Parallel()
	Each(t, func(t *testing.T, m MPI) { test(Parallel(t, m)) })
}

// EachMPIAlone runs a test in an Alone sandbox of every MPI.
func EachMPIAlone(t *testing.T, test func(s *Sandbox)) {
	Each(t, func(t *testing.T, m MPI) { test(Alone(t, m)) })
}

// Subtest runs a part of a test in the same folder. Its settings end with it.
func (s *Sandbox) Subtest(name string, test func(s *Sandbox)) {
	s.Run(name, func(t *testing.T) {
		inner := *s
		inner.T = t
		inner.Env = slices.Clone(s.Env)
		test(&inner)
	})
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

// Eventually reports whether the condition comes true within the time limit.
func Eventually(condition func() bool) bool {
	for deadline := time.Now().Add(timeLimit); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Await waits for a condition that has to come true.
func (s *Sandbox) Await(what string, condition func() bool) {
	s.Helper()
	if !Eventually(condition) {
		s.Fatal("waited in vain for ", what)
	}
}

// Check ends the test at an error.
func (s *Sandbox) Check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// Exists reports whether the sandbox has a file that is not empty.
func (s *Sandbox) Exists(name string) bool {
	info, err := os.Stat(s.Path(name))
	return err == nil && info.Size() > 0
}

// Signal sends a signal to a process, or to a group by a negative ID.
func (s *Sandbox) Signal(pid int, number syscall.Signal) {
	s.Helper()
	s.Check(syscall.Kill(pid, number))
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
	s.Check(writeExecutable(s.Path(name), content))
}

func writeExecutable(path, content string) error {
	// A child that another test forks now would hold the file open for writing, and then it cannot be run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return errors.Join(os.WriteFile(path, []byte(content), 0o755), giveToUser(path))
}

// Read returns a file's content. A relative path is in the sandbox.
func (s *Sandbox) Read(path string) string {
	s.Helper()
	if !filepath.IsAbs(path) {
		path = s.Path(path)
	}
	data, err := os.ReadFile(path)
	s.Check(err)
	return string(data)
}

// compiled holds each program by the command that made it.
var compiled sync.Map

// Compile builds a file of testdata into the sandbox, and returns "./" + name. A suite runs each such command once.
func (s *Sandbox) Compile(compiler []string, name, source string, flags ...string) string {
	s.Helper()
	args := slices.Concat(compiler[1:], []string{"-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-o", name, Repository("testdata", source)}, flags)
	cmd := exec.Command(compiler[0], args...)
	program, found := compiled.Load(cmd.String())
	if !found {
		cmd.Dir = s.Dir
		if out, err := cmd.CombinedOutput(); err != nil {
			s.Fatalf("%s: %v\n%s", cmd, err, out)
		}
		program = s.Read(name)
		compiled.Store(cmd.String(), program)
	}
	s.Write(name, program.(string))
	return "./" + name
}

// Build builds an MPI program of testdata as ./app.
func (s *Sandbox) Build(source string, flags ...string) string {
	s.Helper()
	compiler := map[string][]string{".c": s.MPI.CC, ".cc": s.MPI.CXX, ".F90": s.MPI.FC}[filepath.Ext(source)]
	return s.Compile(compiler, "app", source, slices.Concat(flags, s.MPI.Libs)...)
}

// BuildLibrary builds a file of testdata as a shared library that needs no MPI.
func (s *Sandbox) BuildLibrary(name, source string, flags ...string) string {
	s.Helper()
	return s.Compile([]string{"gcc", "-shared", "-fPIC"}, name, source, flags...)
}

// BuildPlain builds a file of testdata as a program that does not link MPI.
func (s *Sandbox) BuildPlain(name, source string, flags ...string) string {
	s.Helper()
	return s.Compile([]string{"gcc"}, name, source, flags...)
}
