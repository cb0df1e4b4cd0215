package launch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gprof-mpi/gprof-mpi/internal/host/mpilib"
)

// fakeCores reads a host with 2 hardware threads a core, which Linux numbers c and c + cores.
func fakeCores(sockets, coresEach int, allowed string) usableCores {
	cores := sockets * coresEach
	file := func(format string, args ...any) *fstest.MapFile {
		return &fstest.MapFile{Data: fmt.Appendf(nil, format+"\n", args...)}
	}
	root := fstest.MapFS{
		"proc/self/status":              file("Name:\tx\nCpus_allowed_list:\t%s\nMems_allowed_list:\t0", allowed),
		"sys/devices/system/cpu/online": file("0-%d", 2*cores-1),
	}
	for cpu := range 2 * cores {
		topology, core := fmt.Sprintf("sys/devices/system/cpu/cpu%d/topology/", cpu), cpu%cores
		root[topology+"thread_siblings_list"] = file("%d,%d", core, core+cores)
		root[topology+"physical_package_id"] = file("%d", core/coresEach)
	}
	return readUsableCores(root)
}

func TestOpenMPIBinding(t *testing.T) {
	const unbound = "--bind-to none"
	eight, twoSockets, half := fakeCores(1, 8, "0-15"), fakeCores(2, 8, "0-255"), fakeCores(1, 8, "0-3,8-11")
	for name, c := range map[string]struct {
		needs       coreNeeds
		cores       usableCores
		parameter   string
		hasHostList bool
		want        string
	}{
		"no threads":                {needs: coreNeeds{2, 0, false, false}, cores: eight},
		"one thread":                {needs: coreNeeds{2, 1, true, false}, cores: eight},
		"threads that just fit":     {needs: coreNeeds{2, 4, false, false}, cores: eight, want: "--map-by slot:PE=4"},
		"only hardware threads fit": {needs: coreNeeds{3, 3, true, false}, cores: eight, want: unbound},
		"more ranks than cores":     {needs: coreNeeds{9, 2, true, false}, cores: eight, want: unbound},
		"threads that span sockets": {needs: coreNeeds{3, 5, true, false}, cores: twoSockets, want: unbound},
		"threads under taskset":     {needs: coreNeeds{1, 2, true, false}, cores: half, want: unbound},
		"threads on unknown cores":  {needs: coreNeeds{1, 2, true, false}, cores: readUsableCores(fstest.MapFS{}), want: unbound},
		"threads in an allocation":  {needs: coreNeeds{2, 2, true, false}, cores: eight, hasHostList: true, want: unbound},
		"threads with a host file":  {needs: coreNeeds{2, 2, true, false}, cores: eight, parameter: "orte_default_hostfile", want: unbound},
		"a share":                   {needs: coreNeeds{3, 0, true, false}, cores: eight, want: "--map-by slot:PE=2"},
		"a share of one core":       {needs: coreNeeds{5, 0, true, false}, cores: eight},
		"a share within a socket":   {needs: coreNeeds{3, 0, true, false}, cores: twoSockets, want: "--map-by slot:PE=4"},
		"one rank on two sockets":   {needs: coreNeeds{1, 0, true, false}, cores: twoSockets, want: unbound},
		"a share under taskset":     {needs: coreNeeds{2, 0, true, false}, cores: half, want: unbound},
		"no share under taskset":    {needs: coreNeeds{3, 0, true, false}, cores: half},
		"threads that may spawn":    {needs: coreNeeds{1, 2, true, true}, cores: eight, want: unbound},
		"the user binds":            {needs: coreNeeds{1, 2, true, false}, cores: eight, parameter: "hwloc_base_binding_policy"},
		"the user maps":             {needs: coreNeeds{1, 2, true, false}, cores: eight, parameter: "rmaps_default_mapping_policy"},
		"the user does neither":     {needs: coreNeeds{1, 2, true, false}, cores: eight, parameter: "rmaps_base_oversubscribe", want: "--map-by slot:PE=2"},
	} {
		if got := strings.Join(openMPIBinding(c.needs, c.cores, []string{c.parameter}, c.hasHostList), " "); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestOpenMPIsParametersComeFromVariablesAndFiles(t *testing.T) {
	dir := inFakeSystem(t, map[string]string{
		"bin/mpirun": "", "etc/prte-mca-params.conf": "of_site=1", ".openmpi/mca-params.conf": "# comment = 1\n of_user = 1\n", "own": "named=1",
	})
	got := openMPIParameters(dir+"/bin/mpirun", []string{
		"HOME=" + dir, "OMPI_MCA_four=1", "PRTE_MCA_five=1", "OMPI_MCA_empty=", "PMIX_MCA_other=1", "OMPI_MCA_mca_base_param_files=own",
	})
	for name, want := range map[string]bool{
		"of_site": true, "of_user": true, "named": true, "four": true, "five": true, "# comment": false, "empty": false, "other": false,
	} {
		if slices.Contains(got, name) != want {
			t.Errorf("%s: the parameters are %q", name, got)
		}
	}
}

func TestSrunBinding(t *testing.T) {
	const sixTasksOfFour = "SLURM_CPUS_PER_TASK=4 SLURM_JOB_CPUS_PER_NODE=10(x2),8"
	for _, c := range []struct {
		ranks, threads int
		env, want      string
	}{
		{2, 0, "", ""},
		{2, 1, "", ""},
		{2, 2, "", "--cpu-bind=none"},
		{6, 0, sixTasksOfFour, "--cpus-per-task=4"},
		{6, 4, sixTasksOfFour, "--cpus-per-task=4"},
		{7, 0, sixTasksOfFour, ""},
		{7, 4, sixTasksOfFour, "--cpu-bind=none"},
		{6, 4, sixTasksOfFour + " SRUN_CPUS_PER_TASK=2", ""},
		{2, 0, "SLURM_CPUS_PER_TASK=4 SLURM_NTASKS=2", "--cpus-per-task=4"},
		{2, 2, "SLURM_CPUS_PER_TASK=1 SLURM_NTASKS=2", "--cpu-bind=none"},
		{2, 2, "SLURM_CPU_BIND=sockets", ""},
		{2, 2, "SLURM_CPU_BIND=verbose", "--cpu-bind=none"},
	} {
		if got := strings.Join(srunBinding(coreNeeds{c.ranks, c.threads, true, false}, strings.Fields(c.env)), " "); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestRequestedThreads(t *testing.T) {
	for value, want := range map[string]int{"": 0, "4": 4, "4 , 2": 4, "0": 0, "-2": 0, "many": 0, "99999999999999999999": 0} {
		if got := requestedThreads([]string{"./app"}, []string{"OMP_NUM_THREADS=" + value}); got != want {
			t.Errorf("%q: got %d, want %d", value, got, want)
		}
	}
	if got := requestedThreads(strings.Fields("env A=1 OMP_NUM_THREADS=3 ./app OMP_NUM_THREADS=5"), []string{"OMP_NUM_THREADS=2"}); got != 3 {
		t.Errorf("after env: got %d, want 3", got)
	}
}

func TestEachLauncherGetsItsOwnBinding(t *testing.T) {
	for _, c := range []struct{ beside, slurmJob, want string }{
		{"ompi_info", "", "--bind-to none"}, {"srun", "7", "--cpu-bind=none"}, {"hydra_pmi_proxy", "", "mpirun -n 1"},
	} {
		dir := inFakeSystem(t, map[string]string{"bin/mpirun": "", "bin/" + c.beside: "", "nodes": "n1\nn2\n"})
		t.Setenv("SLURM_JOB_ID", c.slurmJob)
		t.Setenv("PBS_NODEFILE", dir+"/nodes")
		t.Setenv("OMP_NUM_THREADS", "2")
		var p plan
		if err := p.addLauncher(mpilib.Program{}, 1); err != nil || !strings.HasSuffix(strings.Join(p.args, " "), c.want) {
			t.Errorf("%+v: %q, %v", c, p.args, err)
		}
	}
}
