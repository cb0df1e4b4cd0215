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
		"app":     {Library: dir + "/lib/libmpi.so", Family: MPICH, NeverSpawns: true},
		"broken":  {Missing: []string{"libgone.so"}, NeverSpawns: true},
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

func TestThreadedPrograms(t *testing.T) {
	dir := shell(t, `export LD_RUN_PATH="$(pwd -P)"
		echo 'int work(void); int main(void) { return work(); }' >main.c
		printf '#include <pthread.h>\nint work(void) { pthread_t t; return pthread_create(&t, 0, 0, 0); }' >posix.c
		printf '#include <threads.h>\nint work(void) { thrd_t t; return thrd_create(&t, 0, 0); }' >c11.c
		printf '#include <omp.h>\nint work(void) { return omp_get_max_threads(); }' >omp.c
		printf '#include <thread>\nint main() { std::thread([] {}).join(); }' >std.cc
		cc -shared -fPIC -pthread -o libhelper.so posix.c; cc -shared -fPIC -fopenmp -o libsolver.so omp.c
		cc -pthread -o posix main.c posix.c; cc -pthread -o c11 main.c c11.c; cc -fopenmp -o openmp main.c omp.c; c++ -pthread -o std std.cc
		cc -o solver main.c -L. -lsolver; cc -o helper main.c -L. -lhelper`)
	for name, want := range map[string]bool{"posix": true, "c11": true, "openmp": true, "std": true, "solver": true, "helper": false} {
		if got := Inspect(dir + "/" + name); got.Threaded != want || got.Missing != nil {
			t.Errorf("%s: %+v", name, got)
		}
	}
}
