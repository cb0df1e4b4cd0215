package mpitest

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Options of a cluster.
const (
	// Shared gives all hosts one working folder and one home.
	Shared = "shared"
	// Slurm has n0 control the others, which have 4 processors each.
	Slurm = "slurm"
)

// Cluster is a sandbox on the host n0 of scripts/cluster. Its hosts have their own network, name, /tmp and
// /dev/shm, and their clocks differ by seconds. At the end of the test, nothing of ours may be left on any.
type Cluster struct {
	*Sandbox
	root  string
	hosts int
}

// acrossHosts returns m with the settings that let its jobs use a cluster's network.
func (m MPI) acrossHosts() MPI {
	if m.IsOpenMPI() { // or release 5 puts all ranks on the first host
		m.Launcher = append(slices.Clone(m.Launcher), "--map-by", "slot")
	} else {
		m.Launcher = m.Launcher[:1]
	}
	if m.Name == "mpich" {
		m.Libs = []string{Repository("testdata/cluster/ucx_over_tcp.c")}
	}
	local := "sm"
	if m.Name == "openmpi" {
		local = "vader"
	}
	m.Env = append(slices.Clone(m.Env), "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
		"OMPI_MCA_btl=self,tcp,"+local, "OMPI_MCA_oob_tcp_if_include=eth0", "OMPI_MCA_btl_vader_single_copy_mechanism=none",
		"OMPI_MCA_hwloc_base_binding_policy=none", "PRTE_MCA_hwloc_default_binding_policy=none",
		"UCX_TLS=self,sm,tcp", "UCX_TCP_BRIDGE_ENABLE=y", "FI_TCP_IFACE=eth0", "HYDRA_IFACE=eth0",
		"FI_PROVIDER=tcp", "I_MPI_FABRICS=shm:ofi", "I_MPI_HYDRA_IFACE=eth0")
	return m
}

// NewCluster starts the hosts n0, n1 and so on. Only n0 has the library in its cache.
func NewCluster(t *testing.T, m MPI, hosts int, options ...string) *Cluster {
	t.Helper()
	if slices.Contains(options, Slurm) && os.Getenv("GPROF_MPI_TEST_SLURM") == "" {
		t.Skip("it needs Slurm, and runs with `make test-all`")
	}
	outside := New(t, m.acrossHosts())
	if job := outside.Try("unshare", "-rmuinpTf", "mount", "-t", "proc", "none", "/proc"); job.Code() != 0 {
		t.Skipf("a cluster needs user and time namespaces, which this machine forbids: %s", &job.Err)
	}
	outside.Write("cluster", outside.Read(Repository("scripts/cluster")))
	outside.Must("sh", "-c", `mkdir -p n0/home/.cache && cp -R "$GPROF_MPI_CACHE" n0/home/.cache/gprof-mpi`)

	script := outside.command(30*time.Minute, append([]string{"./cluster", ".", strconv.Itoa(hosts), outside.Executable}, options...))
	script.Stdout = nil
	life, _ := script.StdinPipe()
	said, _ := script.StdoutPipe()
	script.Begin()
	if line, _ := bufio.NewReader(said).ReadString('\n'); line != "ready\n" {
		life.Close()
		t.Fatal(script.End())
	}
	inside := *outside
	inside.Dir, inside.enter = outside.Path("n0/work"), outside.Path("enter")
	c := &Cluster{&inside, outside.Dir, hosts}
	t.Cleanup(func() {
		defer script.End()
		defer life.Close()
		c.WantClean()
	})
	return c
}

// Scene runs a subtest on the same hosts, with empty working folders.
func (c *Cluster) Scene(name string, test func(c *Cluster)) {
	c.Subtest(name, func(s *Sandbox) {
		for host := range c.hosts {
			files, _ := filepath.Glob(c.On(host, "work/*"))
			for _, path := range files {
				os.RemoveAll(path)
			}
		}
		inner := &Cluster{s, c.root, c.hosts}
		test(inner)
		inner.WantClean()
	})
}

// On returns the path out here of a host's work, home, tmp or shm folder, or of a file in it.
func (c *Cluster) On(host int, path string) string {
	return filepath.Join(c.root, fmt.Sprint("n", host), path)
}

// Hand copies a file from n0's working folder to those of the others.
func (c *Cluster) Hand(name string) {
	c.Helper()
	for host := 1; host < c.hosts; host++ {
		c.Check(writeExecutable(c.On(host, "work/"+name), c.Read(name)))
	}
}

// Gather moves the files that match a pattern from the others' working folders to that of n0.
func (c *Cluster) Gather(pattern string) {
	for host := 1; host < c.hosts; host++ {
		files, _ := filepath.Glob(c.On(host, "work/"+pattern))
		for _, path := range files {
			_ = os.Rename(path, c.Path(filepath.Base(path)))
		}
	}
}

// Running returns the IDs out here of a host's processes whose command line starts with the given text.
func (c *Cluster) Running(host int, start string) (pids []int) {
	own, err := os.Stat(c.On(host, "tmp"))
	if err != nil {
		return nil
	}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		command, _ := os.ReadFile(folder + "/cmdline")
		if len(command) == 0 || !strings.HasPrefix(strings.ReplaceAll(string(command), "\x00", " "), start) {
			continue
		}
		if seen, err := os.Stat(folder + "/root/tmp"); err == nil && os.SameFile(own, seen) {
			pid, _ := strconv.Atoi(filepath.Base(folder))
			pids = append(pids, pid)
		}
	}
	return pids
}

// WantClean requires that no host has a collector, or anything of ours in /tmp or /dev/shm.
func (c *Cluster) WantClean() {
	c.Helper()
	for host := range c.hosts {
		if !Eventually(func() bool { return c.Running(host, "gprof-mpi") == nil }) {
			c.Errorf("gprof-mpi still runs on n%d", host)
		}
		for _, pattern := range []string{"tmp/*gprof*", "shm/*gprof*"} {
			if left, _ := filepath.Glob(c.On(host, pattern)); left != nil {
				c.Errorf("left behind: %v", left)
			}
		}
	}
}
