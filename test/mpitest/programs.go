package mpitest

import (
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// BuildAwkward builds testdata/common/awkward. It binds at once, since lazy binding takes stack.
func (s *Sandbox) BuildAwkward(compiler []string, name string, flags ...string) {
	var sources []string
	for _, file := range []string{"stacks.c", "handlers.c", "signals.c", "process.c"} {
		sources = append(sources, Repository("testdata/common/awkward", file))
	}
	s.Compile(compiler, name, "common/awkward/main.c", slices.Concat(sources, []string{"-D_GNU_SOURCE", "-Wl,-z,now", "-lm", "-lrt", "-ldl"}, flags)...)
}

// Course hands out the stand-in for a course's program, without DWARF, and a script without a #! line.
func Course(t *testing.T, m MPI) *Sandbox {
	s := New(t, m)
	s.Build("common/course.cc", "-g0")
	s.Write("run.sh", "module() { :; }\nmodule load mpi\ntaskset -c 0,1 "+human.Command(m.Launch("8", "./app")...)+" $1\n")
	return s
}

// CourseKey works out what course.cc does with an ID.
func CourseKey(id int) string {
	return fmt.Sprintf(`{"ID": %d, "Task0": %q, "Task1": %d, "Task2": %d}`+"\n",
		id, []string{"MPI_Barrier", "MPI_Allreduce", "MPI_Allgather"}[id%3], id%8, 1+id/8%2)
}

// Limited returns a command that runs after `ulimit` with the given options.
func Limited(options string, command ...string) []string {
	return append([]string{"/bin/sh", "-c", "ulimit " + options + ` && exec "$@"`, "sh"}, command...)
}

// Serial builds serial.c.
func Serial(t *testing.T) *Sandbox {
	s := New(t, MPICH())
	s.Compile([]string{"gcc", "-D_GNU_SOURCE"}, "app", "common/serial.c")
	s.Must("sh", "-c", "cp app own && mv -f own app")
	return s
}

var SerialSeconds = map[string]float64{"heavy": 0.45, "light": 0.15}

// AsDeveloper runs a command in the checkout as the tests' own user, whose Go cache is warm.
func AsDeveloper(t *testing.T, env []string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Env = Repository(), append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return strings.TrimSpace(string(out))
}

// OldGlibc copies glibc 2.17 into the sandbox. It returns the compiler, and the flags by which a program runs on that copy.
func (s *Sandbox) OldGlibc(root string) (cc, link []string) {
	s.Must("mkdir", "glibc")
	for _, name := range []string{"ld-2.17.so", "libc.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libm.so.6"} {
		s.Write("glibc/"+name, s.Read(filepath.Join(root, "lib64", name)))
	}
	return []string{"env", "GOARCH=" + runtime.GOARCH, Repository("scripts/old-glibc-cc"), "-fno-lto"},
		[]string{"-Wl,--dynamic-linker=" + s.Path("glibc/ld-2.17.so"), "-Wl,--disable-new-dtags,-rpath," + s.Path("glibc")}
}

// WantStubThreads requires what testdata/common/stub_threads.c plants.
func (s *Sandbox) WantStubThreads(r *report.Report) {
	s.Helper()
	s.WantJob(r, report.Completed, 1)
	s.WantFunctions("the job", r.MPI.Functions, "MPI_Send 7 null null")
	var calls []uint64
	for _, thread := range r.Ranks[0].Threads {
		calls = append(calls, thread.MPICalls)
	}
	if slices.Sort(calls); !slices.Equal(calls, []uint64{3, 4}) || len(r.Hotspots) == 0 || r.Hotspots[0].Function != "work" {
		s.Fatalf("the threads made %v calls, and the hotspots are %+v", calls, r.Hotspots)
	}
	s.WantNear("the time in work", r.Hotspots[0].TotalSeconds, 0.4, 0.1)
}

// OffsetOfBarrier is the argument by which unseen.c gets round the profiler.
func (s *Sandbox) OffsetOfBarrier() string {
	s.Helper()
	library, err := elf.Open(s.MPI.Library)
	if err != nil {
		s.Fatal(err)
	}
	defer library.Close()
	symbols, err := library.DynamicSymbols()
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == "PMPI_Barrier" })
	if i < 0 {
		s.Fatalf("%s has no PMPI_Barrier (%v)", s.MPI.Library, err)
	}
	return fmt.Sprint(symbols[i].Value)
}

func (s *Sandbox) WantIgnoredSignalsKept() {
	s.Helper()
	const ignoring = "trap '' HUP INT QUIT USR1 PIPE TERM URG; %s grep -E '^Sig(Ign|Blk)' /proc/self/status"
	plain, profiled := s.Must("sh", "-c", fmt.Sprintf(ignoring, "")), s.Must("sh", "-c", fmt.Sprintf(ignoring, "gprof-mpi run --"))
	masksOf := func(job *Job) (masks [2]uint64) {
		if _, err := fmt.Sscanf(job.Out.String(), "SigBlk: %x\nSigIgn: %x", &masks[0], &masks[1]); err != nil {
			s.Fatal(err, job)
		}
		// Signals 32 and 33 are glibc's own, and we sample by one of them. make starts commands with both ignored.
		masks[1] &^= 0b11 << 31
		return masks
	}
	if masksOf(plain) != masksOf(profiled) {
		s.Errorf("without:\n%s\nwith:\n%s", plain, profiled)
	}
}

const MeltInput = "/usr/share/lammps/examples/melt/in.melt"

// PrepareHPCC makes Debian's example input fit two ranks.
func (s *Sandbox) PrepareHPCC() {
	input := s.Read("/usr/share/doc/hpcc/examples/_hpccinf.txt")
	s.Write("hpccinf.txt", strings.Replace(input, "2            Ps", "1            Ps", 1))
}
