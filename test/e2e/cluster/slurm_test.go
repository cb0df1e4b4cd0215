package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// batch runs a script in an allocation of both nodes. It returns the job's ID at once.
func (c cluster) batch(script string) string {
	c.Helper()
	c.Write("batch.sh", "#!/bin/sh\n"+script+"\n")
	return strings.TrimSpace(c.Must("sbatch", "--parsable", "-N2", "-n4", "--ntasks-per-node=2", "-o", "batch.out", "batch.sh").Out.String())
}

// awaitIdle waits until Slurm has no job left, not even one that it is ending.
func (c cluster) awaitIdle() {
	c.Helper()
	c.Await("an empty queue", func() bool { return c.Must("squeue", "-h").Out.Len() == 0 })
}

// eachPMI runs a test with MPICH through pmi2, and with Open MPI through pmix.
func eachPMI(t *testing.T, options []string, test func(c cluster)) {
	for pmi, m := range map[string]mpitest.MPI{"pmi2": mpitest.MPICH(), "pmix": mpitest.OpenMPI()} {
		t.Run(pmi, func(t *testing.T) {
			c := newCluster(t, m, 3, append(options, mpitest.Slurm)...)
			c.Env = append(c.Env, "SLURM_MPI_TYPE="+pmi)
			test(c)
		})
	}
}

const spread = "-N2 -n4 --ntasks-per-node=2"

func TestSlurmWithASharedFolder(t *testing.T) {
	eachPMI(t, []string{mpitest.Shared}, func(c cluster) {
		for _, shared := range []string{"yes", "auto"} {
			for _, command := range []string{
				"gprof-mpi run -o result -- srun " + spread + " ./app",
				"srun " + spread + " gprof-mpi run -o result -- ./app",
			} {
				for _, batch := range []bool{false, true} {
					c.scene(fmt.Sprintf("shared=%s batch=%v %s", shared, batch, command), func(c cluster) {
						c.Build("common/endings.c")
						c.Env = append(c.Env, "GPROF_MPI_SHARED="+shared)
						if batch {
							c.batch(command)
							c.awaitIdle()
							c.WantText(c.Read("batch.out"), "4 ranks on 2 nodes")
						} else {
							c.WantText(c.Must("sh", "-c", command).Err.String(), "4 ranks on 2 nodes")
						}
						if r := c.wantWhole(0, 2, 2); r.Job.SlurmJobID == "" || r.Job.EndedBy != "" {
							c.Errorf("%+v", r.Job)
						}
					})
				}
			}
		}
		c.scene("an environment that is not exported", func(c cluster) {
			c.Env = append(c.Env, "GPROF_MPI_SHARED=yes")
			keep := "--export=UCX_TLS,OMPI_MCA_pml,OMPI_MCA_btl,OMPI_MCA_mtl,OMPI_MCA_osc,OMPI_MCA_mpi_yield_when_idle"
			c.Must(profiled(append([]string{"srun", keep}, strings.Fields(spread)...), c.Build("common/endings.c"))...)
			c.wantWhole(0, 2, 2)
		})
		c.scene("-n chooses the PMI", func(c cluster) {
			c.Must("sh", "-c", "unset SLURM_MPI_TYPE; salloc -Q "+spread+" gprof-mpi run -o result -n 4 "+c.Build("common/endings.c"))
			c.wantWhole(0, 2, 2)
			c.WantText(c.Must("gprof-mpi", "run", "--", "sbatch", "--test-only", "--wrap", "true").Err.String(), "only submits a job")
		})
		c.scene("steps in turn and at once", func(c cluster) {
			c.Build("common/endings.c")
			c.Write("steps.sh", "srun ./app\nsrun --overlap -n2 --ntasks-per-node=1 ./app &\nsrun --overlap -n3 ./app\nwait\n")
			c.batch("gprof-mpi run -o result -- ./steps.sh")
			c.awaitIdle()
			var sizes []int
			for number := range 3 {
				r := c.Report("result", "--job", fmt.Sprint(number+1))
				c.WantJob(r, report.Completed, r.Job.Ranks)
				sizes = append(sizes, r.Job.Ranks)
				if int(c.Function(r.MPI.Functions, "MPI_Allreduce").Calls) != 100*r.Job.Ranks || len(r.OtherJobs) != 2 {
					c.Errorf("%+v, %+v", r.MPI.Functions, r.OtherJobs)
				}
			}
			slices.Sort(sizes)
			if !slices.Equal(sizes, []int{2, 3, 4}) {
				c.Error(sizes)
			}
		})
	})
}

func TestSlurmAssignment(t *testing.T) {
	eachPMI(t, []string{mpitest.Shared}, func(c cluster) {
		c.Build("common/course.cc", "-g0")
		c.Write("run.sh", "module() { :; }\nmodule load mpi\nsrun -n 8 ./app $1\n")
		for _, id := range []int{2020000000, 2020000013} {
			c.Must("gprof-mpi", "run", "--", "./run.sh", fmt.Sprint(id))
			c.wantHosts(c.Report(), 0, 4, 4)
			c.Try("gprof-mpi", "answer", "--id", fmt.Sprint(id)).WantOutput(mpitest.CourseKey(id))
		}
	})
}

func TestSlurmEndsTheJob(t *testing.T) {
	c := newCluster(t, mpitest.MPICH(), 3, mpitest.Shared, mpitest.Slurm)
	for _, ending := range []struct{ command, cause, says string }{
		{"scancel %s", "cancelled", "was cancelled"},
		{"scontrol update job %s EndTime=now+1", "time-limit", "reached its time limit"},
	} {
		for _, command := range []string{"gprof-mpi run -o result -- srun ./app hang", "srun gprof-mpi run -o result -- ./app hang"} {
			c.scene(ending.cause+" "+command, func(c cluster) {
				c.Build("common/endings.c")
				id := c.batch(command)
				c.awaitCheckpoint(0, 4)
				c.Must("sh", "-c", fmt.Sprintf(ending.command, id))
				c.awaitIdle()
				r := c.Report("result")
				c.wantHosts(r, 0, 2, 2)
				if r.Job.EndedBy != ending.cause || r.Job.SlurmJobID != id || r.Job.Status == report.Running {
					c.Errorf("%+v\n%s", r.Job, c.Read("batch.out"))
				}
				c.WantText(r.Conclusion, ending.says)
				c.WantTallies(r, "MPI_Recv 0 0 0")
			})
		}
	}
}

func TestSlurmWithoutASharedFolder(t *testing.T) {
	eachPMI(t, nil, func(c cluster) {
		c.scene("around srun in an allocation", func(c cluster) {
			c.Must(slices.Concat([]string{"salloc", "-Q"}, strings.Fields(spread), profiled([]string{"srun"}, c.install("common/endings.c")))...)
			c.wantWhole(0, 2, 2)
		})
		c.scene("around mpirun in an allocation", func(c cluster) {
			c.Must(slices.Concat([]string{"salloc", "-Q"}, strings.Fields(spread), profiled(c.MPI.Launch("4"), c.install("common/endings.c")))...)
			c.wantWhole(0, 2, 2)
		})
		c.scene("once for each rank", func(c cluster) {
			command := "srun " + spread + " gprof-mpi run -o result -- " + c.install("common/endings.c")
			c.WantText(c.Must("sh", "-c", command).Err.String(), "4 ranks on 2 nodes", "written on n1")
			// The whole result comes to the login node, and n1 keeps its own.
			c.Must("gprof-mpi", "fetch", "result", "--", "srun", "-w", "n[1-2]")
			c.wantHosts(c.Report("result"), 0, 2, 2)
			c.WantText(c.Try("sh", "-c", command).Err.String(), "on n1: the output folder result is in use already")
			c.Check(os.RemoveAll(c.On(2, "work/result")))
			c.Must("rm", "-r", "result")
			c.Check(os.Rename(c.On(1, "work/result"), c.Path("result")))
			c.wantWhole(0, 2, 2)
		})
		c.scene("the allocation ends with srun", func(c cluster) {
			job := c.Must(profiled(append([]string{"srun"}, strings.Fields(spread)...), c.install("common/endings.c"))...)
			_, advice, _ := strings.Cut(job.Err.String(), "To bring them: ")
			if kept, _ := filepath.Glob(c.On(2, "work/result/node-n2-*")); len(kept) != 1 || advice == "" {
				c.Fatal(kept, job)
			}
			c.Must("sh", "-c", advice)
			c.wantWhole(0, 2, 2)
		})
	})
}
