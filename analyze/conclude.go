package analyze

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/words"
)

const (
	// POP's own threshold for an efficiency that needs attention.
	goodEfficiency = 0.8
	// Below this many seconds, start-up noise outweighs any imbalance.
	shortestToJudge = 0.1
)

func conclude(r *Report) string {
	sentences := []string{ending(r), timeInMPI(r), verdict(r)}
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

func ending(r *Report) string {
	asOf := r.Job.AsOf.Format(time.RFC3339)
	switch r.Job.Status {
	case Aborted:
		return fmt.Sprintf("Rank %d aborted the job with code %d.", r.Job.Abort.Rank, r.Job.Abort.Code)
	case Failed:
		var unfinished []int
		for _, rank := range r.Ranks {
			if !rank.Finalized {
				unfinished = append(unfinished, rank.Rank)
			}
		}
		if unfinished == nil {
			return "The job ended early."
		}
		return fmt.Sprintf("The job ended early: %s did not get through MPI_Finalize.", words.Ranks(unfinished))
	case Running:
		return fmt.Sprintf("The job is still running; this is as of %s.", asOf)
	case Lost:
		return fmt.Sprintf("The record stops at %s: the collector or its node was lost before the job ended.", asOf)
	case Completed:
	}
	return ""
}

func timeInMPI(r *Report) string {
	if r.Job.MPIPercent == nil {
		return "No rank got through MPI_Init."
	}
	var total float64
	for _, f := range r.MPI.Functions {
		total += f.Seconds
	}
	if total == 0 {
		return "The program made no MPI call between init and finalize."
	}
	top := r.MPI.Functions[0]
	return fmt.Sprintf("MPI takes %s of the time, %s of that in %s.",
		words.Percent(*r.Job.MPIPercent/100), words.Percent(top.Seconds/total), top.Name)
}

func verdict(r *Report) string {
	e := r.Efficiency
	if e == nil || len(r.Ranks) == 1 || r.Job.Status != Completed && r.Job.Status != Running {
		return ""
	}
	compute := r.Spread.ComputeSeconds
	switch {
	case *r.Job.WallSeconds < shortestToJudge:
		return "The run is too short to judge its balance."
	case e.LoadBalance < goodEfficiency && e.LoadBalance < e.Communication:
		return fmt.Sprintf("The load is uneven: rank %d spends %s outside MPI, against a mean of %s.",
			compute.MaxRank, words.Seconds(compute.Max), words.Seconds(compute.Mean))
	case e.Communication < goodEfficiency:
		return fmt.Sprintf("Even the busiest rank is outside MPI for only %s of the run.", words.Percent(e.Communication))
	case e.Parallel < goodEfficiency:
		return "Imbalance and communication each cost a little."
	}
	return "The load is even, and communication costs little."
}
