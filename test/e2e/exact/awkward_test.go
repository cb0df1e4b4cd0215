package exact

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// awkwardScenes are those of testdata/common/awkward. Each prints a line of its own that must hold the text.
var awkwardScenes = []struct {
	name, text string
	status     int
}{
	{name: "coroutine_above_data", text: "65536 of 65536 bytes"},
	{name: "coroutine_above_guard_page"},
	{name: "coroutine_within_the_stack"},
	{name: "smallest_thread"},
	{name: "thread_above_data", text: "65536 of 65536 bytes"},
	{name: "full_signal_stack", text: "65536 of 65536 bytes"},
	{name: "unused_signal_stack", text: "131072 bytes are intact"},
	{name: "recover_from_overflows"},
	{name: "nested_handlers"},
	{name: "disarming_signal_stack", text: "65536 of 65536 bytes"},
	{name: "large_handler_without_signal_stack"},
	{name: "signal_stack_by_system_call", text: "65536 of 65536 bytes"},
	{name: "fortified_longjmp"},
	{name: "signals_together", text: "bytes down"},
	{name: "handler_switches_context"},
	{name: "handler_changes_thread"},
	{name: "handle_every_signal", text: "signal 23 came 1 times"},
	{name: "block_every_signal", text: "signal 23 was pending"},
	{name: "read_actions_back", text: "came 1 time"},
	{name: "own_timers", text: "both timers fired: 1"},
	{name: "change_ids_and_cancel"},
	{name: "asynchronous_read"},
	{name: "c11_thread"},
	{name: "no_room_for_signals"},
	{name: "every_descriptor", text: "opened "},
	{name: "threads_that_never_allocate", text: "malloc has "},
	{name: "lowest_descriptor_while_threads_end"},
	{name: "floating_point_flags", text: "flags 0,"},
	{name: "floating_point_traps"},
	{name: "blocking_calls"},
	{name: "cancel_waiting_threads", text: "3 handlers cleaned up"},
	{name: "jump_out_of_sleep"},
	{name: "files_in_a_handler", text: "the handler wrote: 1"},
	{name: "results_and_errno", text: "usleep(30000): 0, Numerical argument"},
	{name: "fork_amid_files", text: "30 children wrote"},
	{name: "children", text: "SigBlk"},
	{name: "look_for_mpi", text: "a weak reference is null"},
	{name: "die", status: 3},
}

// withLimit runs a command with a soft limit on descriptors that is below the hard one, as most systems have.
func withLimit(command ...string) []string { return mpitest.Limited("-Sn 512", command...) }

// wantAwkwardScenes runs each scene with and without gprof-mpi. The program prints its guard bytes, signal
// state, descriptors and floating-point state, so equal output means that none has changed.
func wantAwkwardScenes(home *mpitest.Sandbox, launcher ...string) {
	for _, scene := range awkwardScenes {
		home.Run(scene.name, func(t *testing.T) {
			s := mpitest.Parallel(t, home.MPI)
			s.Env = append(s.Env, "OMPI_MCA_mpi_yield_when_idle=0") // there is one rank
			command := slices.Concat(launcher, []string{home.Path("app"), scene.name})
			alone := s.Try(withLimit(command...)...)
			profiled := s.Try(withLimit(append([]string{"gprof-mpi", "run", "-o", "result", "--"}, command...)...)...)
			if alone.Code() != scene.status || !strings.Contains(alone.Out.String(), scene.text) {
				t.Fatalf("without gprof-mpi, want %q and status %d: %s", scene.text, scene.status, alone)
			}
			profiled.Want(scene.status)
			if scene.status == 0 {
				profiled.WantOutput(alone.Out.String())
			}
			// Each spends at least a quarter of a second of CPU time in or around spin.
			if seconds := s.Hotspot(s.Report("result"), "spin").SelfSeconds; seconds < 0.12 {
				t.Errorf("spin has %.3f s of samples", seconds)
			}
		})
	}
}

func TestAwkwardPrograms(t *testing.T) {
	t.Run("serial", func(t *testing.T) {
		s := mpitest.Parallel(t, mpitest.MPI{})
		s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
		wantAwkwardScenes(s)
	})
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.BuildAwkward(s.MPI.CC, "app", s.MPI.Libs...)
		wantAwkwardScenes(s, s.MPI.Launch("1")...)
	})
}

// Where the hard limit is as low as the soft one, our descriptors have to lie below it.
func TestThreeDescriptorsWhateverTheThreads(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPI{})
	s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
	opened := func(command string) int {
		count, _ := strconv.Atoi(strings.Fields(s.Must("sh", "-c", "ulimit -n 256; "+command).Out.String())[1])
		return count
	}
	if alone, profiled := opened("./app every_descriptor"), opened("gprof-mpi run ./app every_descriptor"); alone < 200 || profiled < alone-3 {
		t.Errorf("it opens %d files alone, and %d under gprof-mpi", alone, profiled)
	}
}

// Go's runtime takes the signal stack that it finds for its own, and preempts by a signal.
func TestGoProgramWithASignalStack(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPI{})
	mpitest.AsDeveloper(t, []string{"CGO_ENABLED=1"}, "go", "build", "-o", s.Path("app"), mpitest.Repository("testdata/exact/preempted/main.go"))
	s.WantText(s.Output("run", "-o", "result", "./app"), "collected")
}

func TestUnderValgrind(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPI{})
	s.BuildAwkward([]string{"gcc"}, "app", "-DSERIAL")
	for _, scene := range []string{"c11_thread", "nested_handlers"} {
		s.Must("gprof-mpi", "run", "-o", scene, "valgrind", "-q", "--error-exitcode=9", "./app", scene)
	}
}

func TestMixedWaitallIsUnchanged(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		s.MPI.Require(s.T, mpitest.ErrorsReturn)
		plain := s.Must(s.MPI.Launch("2", s.Build("exact/mixed_waitall.c"))...).Out.String()
		if !s.MPI.IsOpenMPI() {
			// The one difference, which docs/reference/commands.md states: MPICH from 4.1 on frees the request after the one that failed, if it is given no statuses.
			plain = regexp.MustCompile(`(?m)^([14]: .* and) null$`).ReplaceAllString(plain, "$1 alive")
		}
		if got := s.Must(s.Profiling(2, "./app")...).Out.String(); got != plain || strings.Count(got, "\n") != 6 {
			s.Errorf("without:\n%s\nwith:\n%s", plain, got)
		}
		// Of each kind, 4 receives have room for their 12 bytes. MPICH's family stops at the first that fails.
		functions := s.Report("result").Ranks[0].Functions
		for _, name := range []string{"MPI_Start", "MPI_Irecv"} {
			if got := *s.Function(functions, name).BytesReceived; got != 48 && (s.MPI.IsOpenMPI() || got < 24) {
				s.Errorf("%s received %d bytes", name, got)
			}
		}
	})
}

// The library is compiled here, against this machine's glibc.
func TestOlderGlibcThanTheLibrarys(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.MPI{})
	cc, link := s.WantProfileOnOldGlibc()

	// That glibc keeps its threads in a library of their own, and installs its signal handlers at once.
	s.BuildAwkward(cc, "awkward", append(link, "-DSERIAL")...)
	for _, scene := range []string{"full_signal_stack", "smallest_thread", "handle_every_signal", "asynchronous_read"} {
		s.Must(withLimit("gprof-mpi", "run", "-o", scene, "./awkward", scene)...).WantOutput(s.Must(withLimit("./awkward", scene)...).Out.String())
		s.Hotspot(s.Report(scene), "spin")
	}
}
