package exact

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// needsTwoUsers skips a test in which the tests' own user plays a stranger to the jobs' user.
func needsTwoUsers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("it needs two users, and so runs only as root")
	}
}

// socketsOf returns the Unix sockets on which a process listens, and how many sockets of another kind it has.
func socketsOf(pid int) (listening []string, others int) {
	table, _ := os.ReadFile("/proc/net/unix")
	links, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, link := range links {
		target, _ := os.Readlink(link)
		inode, isSocket := strings.CutPrefix(strings.TrimSuffix(target, "]"), "socket:[")
		for line := range strings.Lines(string(table)) {
			if f := strings.Fields(line); isSocket && len(f) > 6 && f[6] == inode {
				isSocket = false
				if f[3] == "00010000" {
					listening = append(listening, f[7])
				}
			}
		}
		if isSocket {
			others++
		}
	}
	return listening, others
}

func TestACollectorServesOnlyItsUserAndOpensNoPort(t *testing.T) {
	needsTwoUsers(t)
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	finish := startGated(s)
	listening, others := socketsOf(collectorPID(s))
	if len(listening) != 1 || others > 0 {
		t.Fatalf("the collector listens on %v, and has %d network sockets", listening, others)
	}
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	s.Check(err)
	defer unix.Close(fd)
	s.Check(unix.Connect(fd, &unix.SockaddrUnix{Name: listening[0]}))
	// Its own user would get an answer to this within seconds.
	_ = unix.Send(fd, []byte{intercept.MessageSync}, unix.MSG_NOSIGNAL)
	if n, _ := unix.Read(fd, make([]byte, 100)); n > 0 {
		t.Error("a stranger was answered")
	}
	finish()
	s.WantTallies(s.Report("result"))
}

func TestARankGivesNothingToAStrangersSocket(t *testing.T) {
	needsTwoUsers(t)
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	command := []string{"env", "LD_PRELOAD=" + s.Library(), "GPROF_MPI_OUTPUT=" + s.Path("result"), s.Build("common/endings.c")}
	address := strings.Replace(intercept.Address(s.Path("result")), "/0/", "/65534/", 1)
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	s.Check(err)
	defer unix.Close(fd)
	s.Check(unix.Bind(fd, &unix.SockaddrUnix{Name: address}))
	s.Check(unix.Listen(fd, 128))
	s.Must(command...).Want(0, "another user")
	visits := 0
	for ; ; visits++ {
		peer, _, err := unix.Accept4(fd, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		if err != nil {
			break
		}
		if n, _ := unix.Read(peer, make([]byte, 100)); n > 0 {
			t.Error("the rank spoke to a stranger")
		}
		unix.Close(peer)
	}
	if visits == 0 {
		t.Errorf("%s is not where the rank looks", address)
	}
}

func TestJobsIntoOneFolderHaveCollectorsOfTheirOwn(t *testing.T) {
	mpitest.EachMPI(t, func(s *mpitest.Sandbox) {
		command := append([]string{"env", "LD_PRELOAD=" + s.Library(), "GPROF_MPI_OUTPUT=" + s.Path("result")},
			s.MPI.Launch("2", s.Build("common/endings.c"), "gate")...)
		var jobs []*mpitest.Job
		for range 2 {
			jobs = append(jobs, s.Command(command...).Begin())
			awaitReady(s, 2)
			s.Must("rm", "ready.0", "ready.1")
		}
		if collectors := s.Processes("gprof-mpi collect"); len(collectors) != 2 {
			s.Errorf("two jobs have the collectors %v", collectors)
		}
		s.Write("go", "")
		for _, job := range jobs {
			job.End()
		}
		for _, number := range []string{"1", "2"} {
			s.WantTallies(s.Completed(2, "result", "--job", number))
		}
	})
}

func TestACacheThatOthersCanChangeIsRefused(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	s.Must("sh", "-c", `mkdir -m 777 open; mkdir own; cp -R "$GPROF_MPI_CACHE" open/cache; ln -s ../open/cache own/link`)
	for _, cache := range []string{"open/cache", "own/link"} {
		job := s.Try("env", "GPROF_MPI_CACHE="+s.Path(cache), "gprof-mpi", "run", "echo", "started")
		job.Want(125, "another user can change "+s.Path("open"), "set GPROF_MPI_CACHE").WantOutput("")
	}
	s.Must("chmod", "+t", "open") // as /tmp is
	s.Must("env", "GPROF_MPI_CACHE="+s.Path("own/link"), "gprof-mpi", "lib")
}

func TestSecretsAreNotStoredAndNothingIsLeft(t *testing.T) {
	s := mpitest.Parallel(t, mpitest.OpenMPI())
	secrets := []string{"only-in-the-environment", "also-an-argument", "set-by-the-launcher"}
	s.Env = append(s.Env, "ANYTHING="+secrets[0], "API_TOKEN="+secrets[1], "IPM_LOG=full", "IPM_REPORT=full")
	job := s.Command(s.Profiling(2, "-x", "DB_PASSWORD="+secrets[2], s.Build("common/endings.c"), "gate", "--token", secrets[1])...).Begin()
	awaitReady(s, 2)
	for _, pid := range append(s.Processes("./app gate"), collectorPID(s)) {
		if maps := s.Read(fmt.Sprintf("/proc/%d/maps", pid)); strings.Contains(maps, "/dev/shm/gprof") {
			t.Errorf("records in /dev/shm would outlive a killed job:\n%s", maps)
		}
	}
	s.Signal(collectorPID(s), syscall.SIGKILL)
	s.Write("go", "")
	job.End()
	if r := s.Report("result"); !slices.Equal(r.Job.Command, []string{"./app", "gate", "--token", "[hidden]"}) {
		t.Error(r.Job.Command)
	}
	// The result's files are compressed, so this looks at what is made from them.
	stored := s.Must("sh", "-c", "cat *.xml result/*; for f in json ipm-xml ipm text; do gprof-mpi report --format $f result; done").Out.String()
	for _, secret := range secrets {
		if strings.Contains(stored, secret) {
			t.Errorf("%s is stored", secret)
		}
	}
	if left, _ := filepath.Glob(s.Path("*gprof*")); left != nil { // the sandbox is TMPDIR
		t.Errorf("left behind: %v", left)
	}
}
