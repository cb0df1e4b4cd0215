package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// Each of the ways to give Open MPI's ranks a variable sets PLANTED to 7.
var waysToListVariables = []struct {
	name string
	// file is written with content. Then the launcher gets the options and the variables.
	file, content      string
	options, variables []string
}{
	{name: "the user's file", file: "$HOME/.openmpi/mca-params.conf", content: "mca_base_env_list = PLANTED=7;URL=a:b"},
	{
		name: "the system's file", file: "etc/openmpi-mca-params.conf", content: "mca_base_env_list = PLANTED=7",
		variables: []string{"OPAL_SYSCONFDIR=/mnt/work/etc"},
	},
	{
		name: "the overriding file", file: "etc/openmpi-mca-params-override.conf", content: "mca_base_env_list = PLANTED=7",
		variables: []string{"OPAL_SYSCONFDIR=/mnt/work/etc"},
	},
	{
		name: "a named file", file: "own.conf", content: "mca_base_env_list = URL=a;b,PLANTED\nmca_base_env_list_delimiter = ,",
		options: []string{"--mca", "mca_base_param_files", "/mnt/work/own.conf"}, variables: []string{"PLANTED=7"},
	},
	{
		name: "the user's file beside -am", file: "$HOME/.openmpi/mca-params.conf", content: "mca_base_env_list = PLANTED=7",
		options: []string{"-am", "/mnt/work/etc/openmpi-default-hostfile"}, // any empty file
	},
	{name: "a tune file", file: "own.conf", content: "--mca mca_base_env_list PLANTED=7", options: []string{"--tune", "/mnt/work/own.conf"}},
	{name: "-x in a tune file", file: "own.conf", content: "-x PLANTED=7", options: []string{"--tune", "/mnt/work/own.conf"}},
	{name: "-x", options: []string{"-x", "PLANTED=7"}},
	{name: "a variable", variables: []string{"OMPI_MCA_mca_base_env_list=PLANTED=7"}},
	{name: "a list with a preload", file: "$HOME/.openmpi/mca-params.conf", content: "mca_base_env_list = PLANTED=7;LD_PRELOAD=libm.so.6"},
	{
		name: "a tune file with a preload", file: "own.conf", content: "-x PLANTED=7 -x LD_PRELOAD=libm.so.6",
		options: []string{"--tune", "/mnt/work/own.conf"},
	},
}

func TestOpenMPIsOwnListOfVariables(t *testing.T) {
	t.Parallel()
	// With a shared file system our variables are forwarded. Without, a launch of ours brings the library first.
	for _, shared := range []bool{true, false} {
		options, setting := []string{mpitest.Shared}, "GPROF_MPI_SHARED=yes"
		if !shared {
			options, setting = nil, "GPROF_MPI_SHARED=no"
		}
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, mpitest.OpenMPI(), 2, options...)
			for _, way := range waysToListVariables {
				c.scene(way.name, func(c cluster) {
					c.Must("sh", "-c", `rm -rf "$HOME/.openmpi" "$HOME"/.cache/gprof-mpi/*/sent`)
					if way.file != "" {
						c.Must("sh", "-c", `mkdir -p etc "$HOME/.openmpi" && touch etc/openmpi-default-hostfile && echo "$1" >`+way.file, "sh", way.content)
					}
					c.Build("common/endings.c")
					if !shared { // the other host gets the files, and loses the library
						c.Must("sh", "-c", `tar -c * | ssh n1 'rm -rf "$HOME/.cache"; tar -xo -C /mnt/work'`)
					}
					launcher := slices.Concat(c.across(1, 1), way.options)
					env := append([]string{"env", setting}, way.variables...)
					program := []string{"sh", "-c", `echo "$PLANTED $LD_PRELOAD"; exec ./app`}
					alone := c.Must(slices.Concat(env, launcher, program)...)
					job := c.Must(slices.Concat(env, profiled(launcher, program...))...)
					lines := strings.Split(strings.TrimSpace(job.Out.String()), "\n")
					for _, line := range lines {
						if len(lines) != 2 || !strings.HasPrefix(line, "7 ") || strings.Contains(way.content, "libm") != strings.Contains(line, "libm") {
							c.Fatalf("the user's variables have not reached both ranks: %s", job)
						}
					}
					if strings.Count(job.Err.String(), "-----") > strings.Count(alone.Err.String(), "-----") {
						c.Errorf("Open MPI warns more than without us: %s", job)
					}
					// Compiling takes a lock.
					if locks, _ := filepath.Glob(c.On(1, "home/.cache/gprof-mpi/*/lock")); locks != nil && !shared {
						c.Errorf("n1 was not sent the library: %v", locks)
					}
					r := c.Report("result")
					c.wantHosts(r, 1, 1)
					c.Gather("expected.*")
					c.WantTallies(r)
				})
			}
		})
	}
}
