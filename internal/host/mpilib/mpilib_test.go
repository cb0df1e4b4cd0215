package mpilib

import (
	"os/exec"
	"path/filepath"
	"reflect"
	"testing"
)

// shell runs commands in a new folder, which it returns.
func shell(t *testing.T, commands string) string {
	cmd := exec.Command("sh", "-ec", commands)
	cmd.Dir, _ = filepath.EvalSymlinks(t.TempDir())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return cmd.Dir
}

func TestLauncherFamily(t *testing.T) {
	for files, want := range map[string]Family{
		"touch mpirun":                                    "",
		"touch mpirun ompi_info":                          OpenMPI,
		"touch mpirun hydra_pmi_proxy":                    MPICH,
		"touch mpirun ompi_info hydra_pmi_proxy":          "",
		"touch mpiexec.hydra; ln -s mpiexec.hydra mpirun": MPICH,
	} {
		if got := LauncherFamily(shell(t, files) + "/mpirun"); got != want {
			t.Errorf("%s: %q, want %q", files, got, want)
		}
	}
}

func TestAProgramLeadsToItsLibraryAndLauncher(t *testing.T) {
	dir := shell(t, `mkdir lib bin
		touch bin/mpiexec bin/hydra_pmi_proxy; chmod +x bin/mpiexec
		echo 'int MPIR_marks_mpich; int MPI_Init(void) { return 0; }' >mpi.c
		echo 'int MPI_Init(void); int main(void) { return MPI_Init(); }' >app.c
		cc -shared -fPIC -o lib/libmpi.so mpi.c; cp lib/libmpi.so libgone.so
		cc -o app app.c -Llib -lmpi -Wl,-rpath,"$(pwd -P)/lib"
		cc -o broken app.c -L. -lgone
		cc -o builtin app.c mpi.c`)
	for name, want := range map[string]Program{
		"app":     {Library: dir + "/lib/libmpi.so", Family: MPICH},
		"broken":  {Missing: []string{"libgone.so"}},
		"builtin": {StaticMPI: true},
		"app.c":   {},
	} {
		if got := Inspect(dir + "/" + name); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, want %+v", name, got, want)
		}
	}
	if app := Inspect(dir + "/app"); app.Launcher() != dir+"/bin/mpiexec" || app.Suits(OpenMPI) || !app.Suits(MPICH) {
		t.Errorf("%+v has the launcher %q", app, app.Launcher())
	}
}
