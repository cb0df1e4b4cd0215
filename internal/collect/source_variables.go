package collect

import (
	"github.com/gprof-mpi/gprof-mpi/internal/host/tuning"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// variablesSource records the variables that change performance. They are those of the node's lowest rank, so that the
// order of arrival does not matter. A process that has started MPI goes before one that has not, such as its wrapper script.
func variablesSource(j *job) {
	ofRank := map[*rank]map[string]string{}
	var chosen *rank
	chosenHasMPI := false
	j.hooks.admit = append(j.hooks.admit, func(a arrival) {
		if a.env != nil {
			ofRank[a.rank] = tuning.Variables(a.env)
		}
	})
	j.hooks.amend = append(j.hooks.amend, func(r *rank, p *profile.Process) {
		hasMPI := p.Phase != profile.Loaded
		better := chosen == nil || hasMPI && !chosenHasMPI || hasMPI == chosenHasMPI && r.placement.Rank < chosen.placement.Rank
		if better && ofRank[r] != nil {
			chosen, chosenHasMPI = r, hasMPI
			j.tables.Node.Variables = ofRank[r]
		}
	})
}
