package rankenv

import (
	"strings"
	"testing"
)

func of(env string) Placement { return Of(1, strings.Fields(env)) }

func TestRankAndSize(t *testing.T) {
	const step = "SLURM_JOB_ID=7 SLURM_STEP_ID=0 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2 "
	for env, want := range map[string][2]int{
		step: {1, 2},
		step + "OMPI_COMM_WORLD_RANK=5 OMPI_COMM_WORLD_SIZE=8": {5, 8},
		step + "PMI_RANK=3 PMI_SIZE=4":                         {3, 4},
		"SLURM_JOB_ID=7 SLURM_PROCID=0 SLURM_NTASKS=8":         {0, 0}, // a batch script is no rank
		"PMI_RANK=9 PMI_SIZE=4":                                {0, 0},
	} {
		if s := of(env); [2]int{s.Rank, s.Size} != want || (s.Launch == "") != (want[1] == 0) {
			t.Errorf("%s: %+v", env, s)
		}
	}
}

func TestLaunchTellsStepsApart(t *testing.T) {
	const job = "SLURM_JOB_ID=7 SLURM_STEP_NUM_TASKS=2 "
	first := of(job + "SLURM_STEP_ID=0 SLURM_PROCID=0").Launch
	if first != of(job+"SLURM_STEP_ID=0 SLURM_PROCID=1").Launch || first == of(job+"SLURM_STEP_ID=1 SLURM_PROCID=0").Launch {
		t.Error("a launch is not one step")
	}
}
