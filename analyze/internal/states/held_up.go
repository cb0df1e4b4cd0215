package states

import "github.com/gprof-mpi/gprof-mpi/profile"

// Role says whose time a thread's losses can cost.
type Role int

// The roles.
const (
	Leads  Role = iota // the main thread, or one that calls MPI: its loss is the rank's
	InTeam             // any other thread of an OpenMP team
	InBackground
	Roles // their number
)

// RoleOf takes a thread that has a Life.
func RoleOf(t *profile.Thread) Role {
	switch {
	case t.Leads():
		return Leads
	case t.Life.IsWorker() || t.Life.OpensRegions():
		return InTeam
	}
	return InBackground
}

// WaitingFor returns the most seconds for which a leading thread can have waited for the threads of another role.
func WaitingFor(p *profile.Process, role Role) (seconds float64) {
	for i := range p.Threads {
		if t := &p.Threads[i]; t.Life != nil && RoleOf(t) == Leads {
			waited := t.Life.In(profile.Join) + t.Life.In(profile.Condition) + t.Life.In(profile.Barrier)
			if role == InTeam {
				waited += t.Life.In(profile.Team)
			}
			seconds = max(seconds, waited.Seconds())
		}
	}
	return seconds
}
