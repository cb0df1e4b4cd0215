package mpilib

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var launcherName = regexp.MustCompile(`^((mpirun|mpiexec)([._-].*)?|orterun|prterun|oshrun|srun|aprun|jsrun|ibrun)$`)

// IsLauncher reports whether a command starts MPI jobs.
func IsLauncher(command string) bool { return launcherName.MatchString(filepath.Base(command)) }

// LauncherFamily says whose launcher the file at path is, if that is certain.
func LauncherFamily(path string) Family {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return ""
	}
	name := filepath.Base(path)
	if strings.Contains(name, "hydra") {
		return MPICH
	}
	if f, err := elf.Open(path); err == nil {
		defer f.Close()
		if needed, _ := f.ImportedLibraries(); anyHasPrefix(needed, "libopen-pal", "libopen-rte", "libprrte") {
			return OpenMPI
		}
	}
	// Intel's mpirun is a script, and Open MPI 5's only starts another program.
	beside := func(file string) bool {
		_, err := os.Stat(filepath.Join(filepath.Dir(path), file))
		return err == nil
	}
	hydra, openMPI := beside("hydra_pmi_proxy"), beside("ompi_info")
	switch {
	case name != "mpirun" && name != "mpiexec":
		return ""
	case hydra && !openMPI:
		return MPICH
	case openMPI && !hydra:
		return OpenMPI
	}
	return ""
}

// Suits reports whether a launcher of the given family may be able to start the program.
func (p Program) Suits(launcher Family) bool {
	return p.Family == "" || launcher == "" || p.Family == launcher || p.AnyLauncher
}

// Launcher returns the path of the launcher that belongs to the program's MPI, or "".
func (p Program) Launcher() string {
	var candidates []string
	// First the installation that holds the library: lib, lib/release or lib/TRIPLET beside bin.
	if library, err := filepath.EvalSymlinks(p.Library); p.Library != "" && err == nil {
		for _, prefix := range []string{"../..", "../../.."} {
			for _, name := range launcherNames {
				candidates = append(candidates, filepath.Join(library, prefix, "bin", name))
			}
		}
	}
	for _, name := range append(candidates, launcherNames...) {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if family := LauncherFamily(path); p.Family == "" || family == "" || family == p.Family {
			return path
		}
	}
	return ""
}

// Debian installs several MPIs side by side, with suffixes.
var launcherNames = []string{"mpirun", "mpiexec", "mpirun.openmpi", "mpirun.mpich"}

// Compilers returns the distinct MPI C compilers on PATH, the default first.
func Compilers() []string {
	var paths, seen []string
	for _, name := range []string{"mpicc", "mpicc.openmpi", "mpicc.mpich", "mpiicx", "mpiicc"} {
		path, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		if file, _ := filepath.EvalSymlinks(path); !slices.Contains(seen, file) {
			paths = append(paths, path)
			seen = append(seen, file)
		}
	}
	return paths
}
