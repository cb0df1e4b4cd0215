// Package mpitest builds and runs real MPI jobs, and checks their reports, for the suites in test/e2e.
//
// No verdict may depend on the host's speed or load. A test compares a time with the program's own clocks
// (Sandbox.Measured), or with CPU time that the program plants; it waits for conditions (Sandbox.Await);
// and what only an idle machine can show runs under Accuracy.
package mpitest

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// MPI is one installation.
type MPI struct {
	Name string
	// CC, CXX and FC are compiler commands, and Libs ends their command lines.
	CC, CXX, FC, Libs []string
	// Launcher is a command that takes -n.
	Launcher []string
	Env      []string
	// Library is the C library's path.
	Library string
	// Lacks maps a feature that cannot be tested here to the reason.
	Lacks map[string]string
}

// Features that an MPI may lack.
const (
	Sessions       = "sessions"
	ErrorsReturn   = "MPI_ERRORS_RETURN"
	Fortran        = "mpif.h"
	FortranModules = "Fortran modules"
)

// Require skips the test if the MPI lacks a feature.
func (m MPI) Require(t *testing.T, feature string) {
	t.Helper()
	if reason := m.Lacks[feature]; reason != "" {
		t.Skipf("%s: no %s: %s", m.Name, feature, reason)
	}
}

// Launch returns the command that starts ranks processes.
func (m MPI) Launch(ranks string, command ...string) []string {
	return slices.Concat(m.Launcher, []string{"-n", ranks}, command)
}

func systemLibrary(name string) string {
	paths, _ := filepath.Glob("/usr/lib/*-linux-gnu/" + name)
	return append(paths, "")[0]
}

// Every setting keeps a job on this machine, or lets it share two cores.
var (
	openMPIEnv = []string{"OMPI_MCA_pml=ob1", "OMPI_MCA_mpi_yield_when_idle=1"}
	mpichEnv   = []string{"UCX_TLS=self,sm", "FI_PROVIDER=tcp", "FI_TCP_IFACE=lo", "HYDRA_IFACE=lo"}
)

// OpenMPI is Debian's Open MPI.
func OpenMPI() MPI {
	return MPI{
		Name: "openmpi", CC: []string{"mpicc.openmpi"}, FC: []string{"mpifort.openmpi"},
		CXX:      []string{"mpicxx.openmpi", "-DOMPI_SKIP_MPICXX"},
		Launcher: []string{"mpirun.openmpi", "--oversubscribe"},
		Env:      append([]string{"OMPI_MCA_btl=self,vader", "OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_mtl=^ofi,psm,psm2", "OMPI_MCA_osc=^ucx"}, openMPIEnv...),
		Library:  systemLibrary("libmpi.so.40"),
		Lacks: map[string]string{
			Sessions: "they came with Open MPI 5",
		},
	}
}

// MPICH is Debian's MPICH.
func MPICH() MPI {
	return MPI{
		Name: "mpich", CC: []string{"mpicc.mpich"}, CXX: []string{"mpicxx.mpich"}, FC: []string{"mpifort.mpich"},
		Launcher: []string{"mpirun.mpich", "-hosts", "127.0.0.1"}, Env: mpichEnv,
		Library: systemLibrary("libmpich.so.12"),
	}
}

// conda describes a conda-forge MPI that is used without its compiler wrappers.
func conda(name, prefix, include, library string, env ...string) MPI {
	lib := filepath.Join(prefix, "lib")
	return MPI{
		Name: name, CC: []string{"gcc", "-I" + include}, FC: []string{"gfortran", "-I" + include},
		CXX:      []string{"g++", "-I" + include, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX"},
		Libs:     []string{"-L" + lib, "-Wl,-rpath," + lib, "-Wl,-rpath-link," + lib, "-l" + library},
		Launcher: []string{filepath.Join(prefix, "bin/mpiexec"), "-hosts", "127.0.0.1"},
		Env:      env, Library: filepath.Join(lib, "lib"+library+".so"),
		Lacks: map[string]string{},
	}
}

// extra returns the MPIs that `make test-all` installs under root.
func extra(root string) []MPI {
	at := func(parts ...string) string { return filepath.Join(append([]string{root}, parts...)...) }
	const newerCompiler = "conda-forge built them with a newer gfortran"

	open5 := conda("openmpi5", at("openmpi5"), at("openmpi5/include"), "mpi",
		append([]string{"OMPI_MCA_btl=self,sm", "OMPI_MCA_osc=^ucx"}, openMPIEnv...)...)
	open5.Launcher = []string{at("openmpi5/bin/mpirun"), "--oversubscribe"}
	open5.FC = append(open5.FC, "-I"+at("openmpi5/lib"), "-Wl,--no-as-needed", "-lmpi_usempif08", "-lmpi_usempi_ignore_tkr", "-lmpi_mpifh")

	mpich5 := conda("mpich5", at("mpich5"), at("mpich5/include"), "mpi", mpichEnv...)
	mvapich := conda("mvapich", at("mvapich"), at("mvapich/include"), "mpi", mpichEnv...)
	// Intel's runtime package has no headers, and is binary compatible with MPICH.
	intelEnv := []string{"I_MPI_FABRICS=shm", "I_MPI_ROOT=" + at("impi"), "I_MPI_HYDRA_IFACE=lo", "PATH=" + at("impi/bin") + ":/usr/bin:/bin"}
	intel := conda("intel", at("impi"), at("mvapich/include"), "mpi", intelEnv...)
	for _, m := range []*MPI{&mpich5, &mvapich, &intel} {
		m.FC = append(m.FC, "-Wl,--no-as-needed", "-lmpifort")
		m.Lacks[FortranModules] = newerCompiler
	}

	abis := []MPI{
		conda("mpich5-abi", at("mpich5"), at("mpich5/include"), "mpi_abi", mpichEnv...),
		conda("intel-abi", at("impi"), at("mpich5/include"), "mpi_abi", intelEnv...),
	}
	for i := range abis {
		m := &abis[i]
		m.CC, m.CXX = append(m.CC, "-DMPI_ABI"), append(m.CXX, "-DMPI_ABI")
		m.Lacks[Fortran] = "the ABI library has no Fortran binding"
	}
	abis[1].Lacks[ErrorsReturn] = "errors stay fatal, with or without a profiler"
	return append([]MPI{open5, mpich5, mvapich, intel}, abis...)
}

// All returns Debian's MPIs and, if GPROF_MPI_TEST_MPIS names their folder, the conda-forge ones.
func All() []MPI {
	all := []MPI{OpenMPI(), MPICH()}
	if root := os.Getenv("GPROF_MPI_TEST_MPIS"); root != "" {
		all = append(all, extra(root)...)
	}
	return all
}

// Each runs a subtest for every MPI.
func Each(t *testing.T, test func(*testing.T, MPI)) {
	for _, m := range All() {
		t.Run(m.Name, func(t *testing.T) {
			if _, err := exec.LookPath(m.Launcher[0]); err != nil {
				t.Fatalf("%v; `make test` and `make test-all` install what they need", err)
			}
			test(t, m)
		})
	}
}

// IsOpenMPI reports whether m is some version of Open MPI.
func (m MPI) IsOpenMPI() bool { return strings.HasPrefix(m.Name, "openmpi") }
