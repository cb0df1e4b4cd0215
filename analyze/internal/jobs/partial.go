package jobs

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze/internal/source"
	"github.com/gprof-mpi/gprof-mpi/intercept/calls"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
	"github.com/gprof-mpi/gprof-mpi/report"
)

// PartialNotes names what the result lacks of a job, and how to get it.
func PartialNotes(p *profile.Profile, r *report.Report) (notes source.Notes) {
	job := p.Jobs[r.Job.Number-1]
	if missing := r.Job.MissingRanks; len(missing) > 0 {
		notes.Add("missing-ranks", "This report is partial: there is no record of %s. "+
			"Waiting for a missing rank counts as transfer, and it cannot be named as a culprit. %s",
			human.Ranks(missing), whyMissing(job.Ranks[0].Node, r.Job.Status))
	}
	if ranks := r.Job.LostRanks; ranks != nil && r.Job.EndedBy == "" {
		var hosts []string
		var last time.Time
		for _, q := range job.Ranks {
			if _, lost := slices.BinarySearch(ranks, int(q.Rank)); lost {
				hosts = append(hosts, q.Node.Host.Name)
				if q.Observed.After(last) {
					last = q.Observed
				}
			}
		}
		slices.Sort(hosts)
		notes.Add("lost-ranks",
			"The record of %s on %s stops at %s: the host or its collector was lost, or could write no more. Later calls are missing.",
			human.Ranks(ranks), human.Names(slices.Compact(hosts)), last.UTC().Format(time.RFC3339))
	}
	if spawns, recorded := spawnsOf(p, job); recorded < spawns {
		notes.Add("missing-spawned", "There is no record of %d of the %s that the job spawned. "+
			"Across hosts, spawned ranks are profiled only with a shared file system; if there is one, set %s=yes.",
			spawns-recorded, human.Count(spawns, "world"), settings.Shared.Name)
	}
	return notes
}

func whyMissing(node *profile.Node, status report.Status) string {
	l := node.Launch
	switch {
	case l != nil && l.Fetch != nil && l.Exit == nil && status == report.Running:
		return "Hosts that do not share this folder send their part when the job ends."
	case l != nil && l.Fetch != nil:
		return whyNotFetched(l)
	case status == report.Running:
		return "They may not have written yet, or their hosts do not share this folder."
	case l != nil && l.Unprofiled != "":
		return whyNotProfiled(l)
	case l != nil:
		return "They were not profiled, or their host was lost before it wrote; see the job's own messages."
	}
	launcher := "ssh HOST"
	if node.Allocation != nil && node.Allocation.Hosts != "" {
		launcher = human.Command("srun", "-w", node.Allocation.Hosts)
	}
	return "They were not profiled, or their hosts do not share this folder; then `gprof-mpi fetch DIR -- " + launcher + "` brings their files."
}

func whyNotFetched(l *profile.Launch) string {
	from, why := "Other hosts", ""
	if l.Unreached != nil {
		from = human.Names(l.Unreached)
	}
	if l.Problem != "" {
		why = fmt.Sprintf(" (%s)", strings.TrimRight(l.Problem, "."))
	}
	return fmt.Sprintf("%s may have files that could not be fetched%s. To bring them: %s", from, why, human.Command(l.Fetch...))
}

func whyNotProfiled(l *profile.Launch) string {
	return fmt.Sprintf("The launcher could not be made to bring the library to other hosts, because %s. "+
		"With a shared file system, set %s=yes; otherwise name the program on the launcher's line, without that option.",
		l.Unprofiled, settings.Shared.Name)
}

// WhyNoJob explains an empty result by what happened on other hosts, or returns "".
func WhyNoJob(p *profile.Profile) string {
	for i := range p.Launches {
		switch l := &p.Launches[i]; {
		case l.Unprofiled != "":
			return whyNotProfiled(l)
		case l.Fetch != nil && l.Exit == nil && p.Run.Ended.IsZero():
			return "Hosts that do not share this folder send their part when the job ends. If it has: " + human.Command(l.Fetch...)
		case l.Fetch != nil:
			return whyNotFetched(l)
		}
	}
	return ""
}

// spawnsOf returns how many worlds a job spawned, and how many other worlds its launch has in the result.
func spawnsOf(p *profile.Profile, job *profile.Job) (spawns, recorded int) {
	for _, q := range job.Ranks {
		// Each member has the new intercommunicator, and a failed call makes none.
		for _, c := range q.Comms {
			if c.LocalRank == 0 && calls.TraitsOf(c.Origin).Has(calls.Spawns) {
				spawns++
			}
		}
	}
	first := job.Ranks[0].Node
	for _, other := range p.Jobs {
		// Without a tag of its own, any job may be of the launch.
		if other != job && (other.Ranks[0].Node.Tag == first.Tag || first.Tag == first.Job || first.Tag == "") {
			recorded++
		}
	}
	return spawns, recorded
}

// ListDamage names the first few damaged files.
func ListDamage(damage []profile.Damage) string {
	const most = 3
	var parts []string
	for _, d := range damage[:min(len(damage), most)] {
		parts = append(parts, fmt.Sprintf("%s is damaged (%s)", d.File, d.Problem))
	}
	if len(damage) > most {
		parts = append(parts, "and "+human.Count(len(damage)-most, "more file"))
	}
	return strings.Join(parts, ", ")
}
