package cluster

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var launcherKinds = map[string]*launcherKind{"mpirun": openMPI, "mpiexec": hydra, "srun": srun}

func lineOf(text string) *commandLine {
	args := strings.Fields(text)
	return parseCommandLine(launcherKinds[args[0]], "/nowhere/bin/"+args[0], args)
}

func TestProgramsAreFoundAmongOptions(t *testing.T) {
	for text, want := range map[string]string{
		"mpirun -np 4 ./a -np 5":                             "./a",
		"mpirun --mca btl tcp -x A=1 --oversubscribe a":      "a",
		"mpirun --mca=btl tcp --host=n1,n2 -- ./a":           "./a",
		"mpirun -n 1 ./a x : -n 2 -wdir /b ./b":              "./a ./b",
		"mpiexec -genv A 1 -env B=2 -l -ppn 2 ./a":           "./a",
		"srun -n8 -lO -N 2 --mpi=pmix --exclusive ./a -n 1":  "./a",
		"srun -ln 4 -K1 --cpu-bind cores --export=ALL,A=1 a": "a",
		"srun -n1 : -n2 ./a":                                 "./a",
		"mpirun --from-the-future=1 --also -n 2 ./a":         "./a",
	} {
		l := lineOf(text)
		var got []string
		for _, i := range l.programs {
			got = append(got, l.args[i])
		}
		if strings.Join(got, " ") != want || l.notUnderstood != "" {
			t.Errorf("%s: %v, %s", text, got, l.notUnderstood)
		}
	}
}

// Putting a shell before the wrong word would harm the job.
func TestALineThatIsNotUnderstoodIsNotRewritten(t *testing.T) {
	for text, want := range map[string]string{
		"mpirun --from-the-future 1 ./a": "does not know its option --from-the-future",
		"mpirun --app file":              "has the option --app",
		"mpiexec -configfile file":       "has the option -configfile",
		"srun --multi-prog file":         "has the option --multi-prog",
		"srun --bcast=/tmp/a ./a":        "has the option --bcast",
		"mpirun -n 2":                    "names no program",
		"mpirun -n 2 ./a :":              "names no program",
	} {
		if got := lineOf(text).notUnderstood; !strings.HasSuffix(got, want) {
			t.Errorf("%s: %q, want %q", text, got, want)
		}
	}
}

func TestHostFilesAsPeopleWriteThem(t *testing.T) {
	hosts := parseHosts("\ufeff# all of them\r\nn1 slots=4\r\n\tn2:8 # fast\r\n\r\nme@n3 port=2222 slots=1\n" +
		"10.0.0.4:2\nfe80::1\n^n5\n+n0\nrank 0=n6 slot=1\nn7 4 all.q@n7 UNDEFINED")
	if got := strings.Join(namesOf(hosts), " "); got != "n1 n2 me@n3 10.0.0.4 fe80::1 n6 n7" || !slices.Equal(hosts[2].settings, []string{"port=2222"}) {
		t.Error(hosts)
	}
}

func TestOtherHosts(t *testing.T) {
	own, _ := os.Hostname()
	file := filepath.Join(t.TempDir(), "hosts")
	if err := os.WriteFile(file, []byte("f1\nf1\n"+own+"\nf2\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ line, env, want string }{
		{"mpiexec -n 2 a", "", ""},
		{"mpirun -H localhost:2,127.0.0.1,h1:4 a : -host h2 b", "", "h1 h2"},
		{"mpiexec -f " + file + " a", "", "f1 f2"},
		{"mpiexec a", "HYDRA_HOST_FILE=" + file, "f1 f2"},
		{"mpirun a", "PBS_NODEFILE=" + file, "f1 f2"},
		{"mpirun a", "LSB_MCPU_HOSTS=l1 4 l2 4", "l1 l2"},
		{"mpirun -hostfile /dev/stdin a", "", "unknown"},
		{"srun -w n1 a", "", "unknown"},
	} {
		hosts, known := lineOf(c.line).otherHosts(environ.List{c.env})
		got := "unknown"
		if known {
			got = strings.Join(namesOf(hosts), " ")
		}
		if got != c.want {
			t.Errorf("%+v: %q", c, got)
		}
	}
}

func TestOpenMPIIsToldWhatToForward(t *testing.T) {
	const list = "OMPI_MCA_mca_base_env_list"
	env := environ.List{"GPROF_MPI_OUTPUT=/r", "GPROF_MPI_RUN_PID=1", "API_TOKEN=t"}
	const options, names = "-x LD_PRELOAD -x GPROF_MPI_EXE -x GPROF_MPI_OUTPUT", "LD_PRELOAD;GPROF_MPI_EXE;GPROF_MPI_OUTPUT;"
	for text, want := range map[string]string{
		"mpirun a : b":                       "mpirun " + options + " a : " + options + " b",
		"mpirun --mca mca_base_env_list A a": "mpirun --mca mca_base_env_list " + names + "A a",
		"mpiexec a":                          "mpiexec a",
	} {
		l := lineOf(text)
		if args, _ := l.withForwarding(env, l.readEnvList(env)); strings.Join(args, " ") != want {
			t.Errorf("%s: %v", text, args)
		}
	}
	l := lineOf("mpirun a")
	env = env.Set(list, "A")
	if args, env := l.withForwarding(env, l.readEnvList(env)); len(args) != 2 || env.Get(list) != names+"A" {
		t.Error(args, env)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("-np 4 --mca a b ./a x : -lOn2 -- b")
	f.Add("--mca=a -env : - --")
	f.Fuzz(func(t *testing.T, text string) {
		for name := range launcherKinds {
			l := lineOf(name + " " + text)
			l.connectionOptions()
			l.withForwarding(nil, l.readEnvList(nil))
			if l.notUnderstood != "" {
				continue
			}
			// The user's words all stay, in order.
			args, _ := l.withRankScript(environ.List{"SLURM_JOB_ID=1"}, request{})
			rest := l.args
			for _, arg := range args {
				if len(rest) > 0 && arg == rest[0] {
					rest = rest[1:]
				}
			}
			if len(rest) > 0 || len(args) != len(l.args)+5*len(l.programs) {
				t.Errorf("%q became %q", l.args, args)
			}
		}
	})
}

func FuzzHosts(f *testing.F) {
	f.Add("n1:2 user=me\nrank 0=n2 slot=1\n::1\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, h := range parseHosts(text) {
			if len(strings.Fields(h.name)) != 1 || h.name[0] == '-' { // ssh would take it for an option
				t.Errorf("%q", h.name)
			}
		}
	})
}

func TestTheCommandThatFetchesLater(t *testing.T) {
	for _, c := range []struct {
		line, hosts string
		allocation  *profile.Allocation
		want        string
	}{
		{"mpirun --mca btl tcp --mca rmaps_base_x 1 -n 4 a", "n1 n2", nil, "mpirun --mca btl tcp --host n1,n2"},
		{"mpiexec -f /hosts -launcher rsh a", "", nil, "mpiexec -launcher rsh -f /hosts"},
		{"mpiexec a", "", nil, "mpiexec -hosts HOSTS"},
		{"mpirun a", "n1", &profile.Allocation{Hosts: "n[1-2]"}, "srun -w n[1-2] --account=lab"},
		{"srun --jobid 7 -q debug a", "", &profile.Allocation{Hosts: "n[1-2]"}, "srun -q debug -w n[1-2] --account=lab"},
	} {
		l := Launch{dir: "/r", allocation: c.allocation, remoteRunner: remoteRunner{line: lineOf(c.line), env: environ.List{"SLURM_JOB_ACCOUNT=lab"}}}
		if got := strings.Join(l.fetchCommand(strings.Fields(c.hosts)), " "); got != "gprof-mpi fetch /r -- "+c.want {
			t.Errorf("%s: %s", c.line, got)
		}
	}
}
