package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

var (
	// placementParameter matches the parameters by which releases 4 and 5 map and bind. Our options may conflict with any.
	placementParameter = regexp.MustCompile(`^(rmaps|mapby|bindto|(orte|prte)_rankfile|rmaps_(ppr|rank_file|dist)_.*|` +
		`rmaps_(base|default)_(mapping_policy|ranking_policy|schedule_policy|pattern|by.*|cpus_per_.*|.*pernode|n_persocket)|` +
		`hwloc_(base|default)_(binding_policy|bind_to_.*|cpu_list|cpu_set|slot_list|use_hwthreads_as_cpus))$`)
	// hostParameter matches those that give it other hosts, or another idea of this one.
	hostParameter = regexp.MustCompile(`^((orte|prte)_(default_hostfile|default_dash_host|set_default_slots)|hwloc_(base|use)_topo_file)$`)
)

// openMPIBinding returns the options that give each rank's threads cores to run on.
// parameters names those that are set, and hasHostList says that a scheduler or a file gives the hosts and their slots.
func openMPIBinding(needs coreNeeds, cores usableCores, parameters []string, hasHostList bool) []string {
	if slices.ContainsFunc(parameters, placementParameter.MatchString) {
		return nil
	}
	// PE=N counts this host's cores and takes no notice of taskset. Release 5 refuses it if a rank would span sockets.
	// Spawned processes inherit it, and fail if too few cores are left.
	canBind := cores.wholeHost && !needs.maySpawn && !hasHostList && !slices.ContainsFunc(parameters, hostParameter.MatchString)
	coresEach := needs.threads
	if needs.threads == 0 && needs.threaded {
		coresEach = cores.count() / needs.ranks
		// Unbound, each of several ranks would start a thread for every core. It is better to leave some cores idle.
		for canBind && needs.ranks > 1 && coresEach > 1 && cores.places(coresEach) < needs.ranks {
			coresEach--
		}
	}
	switch {
	case coresEach < 2:
		return nil
	case canBind && cores.places(coresEach) >= needs.ranks:
		return []string{"--map-by", fmt.Sprint("slot:PE=", coresEach)}
	}
	return []string{"--bind-to", "none"}
}

// openMPIParameters returns the names of the parameters that the environment and the usual files set for a launcher.
func openMPIParameters(launcher string, env environ.List) (names []string) {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if project, parameter, _ := strings.Cut(name, "_MCA_"); (project == "OMPI" || project == "PRTE") && value != "" {
			names = append(names, parameter)
		}
	}
	for _, path := range parameterFiles(launcher, env) {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			continue
		}
		text, _ := os.ReadFile(path)
		for line := range strings.Lines(string(text)) {
			if name, _, found := strings.Cut(line, "="); found && !strings.Contains(name, "#") {
				names = append(names, strings.TrimSpace(name))
			}
		}
	}
	return names
}

func parameterFiles(launcher string, env environ.List) []string {
	home := env.Get("HOME")
	paths := []string{home + "/.openmpi/mca-params.conf", home + "/.prte/mca-params.conf"}
	launcher, _ = filepath.EvalSymlinks(launcher)
	for _, folder := range []string{filepath.Join(launcher, "../../etc"), "/etc/openmpi"} {
		paths = append(paths, folder+"/openmpi-mca-params.conf", folder+"/openmpi-mca-params-override.conf", folder+"/prte-mca-params.conf")
	}
	for _, name := range []string{"OMPI_MCA_mca_base_param_files", "OMPI_MCA_mca_param_files", "PRTE_MCA_mca_base_param_files"} {
		paths = append(paths, strings.FieldsFunc(env.Get(name), func(r rune) bool { return r == ',' || r == ':' })...)
	}
	return paths
}
