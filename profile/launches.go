package profile

import (
	"os"
	"time"
)

const (
	launchPrefix = "launch-"
	endingPrefix = "ending-"
	tagLaunch    = "LNCH"
	tagEnding    = "ENDG"
)

// Launch describes one call of a launcher that may have used other hosts.
type Launch struct {
	// Tag is that of the nodes that it started.
	Tag string `cbor:"1,keyasint"`
	// Host is where the launcher ran.
	Host string `cbor:"2,keyasint,omitempty"`
	// Exit is nil until the launcher returns, and stays so if nothing was left to see that.
	Exit *Exit `cbor:"3,keyasint,omitempty"`
	// Fetch is a command that brings the files which hosts have kept. It is empty once all have answered,
	// and if they share the folder.
	Fetch []string `cbor:"4,keyasint,omitempty"`
	// Unreached lists hosts that did not answer, and Problem says why files could not be brought.
	Unreached []string `cbor:"5,keyasint,omitempty"`
	Problem   string   `cbor:"6,keyasint,omitempty"`
	// Unprofiled says why the library may not have reached other hosts.
	Unprofiled string `cbor:"7,keyasint,omitempty"`
}

// Allocation is the Slurm job in which a node's ranks ran.
type Allocation struct {
	ID string `cbor:"1,keyasint"`
	// Hosts is in Slurm's notation, such as n[1-4].
	Hosts string `cbor:"2,keyasint,omitempty"`
}

// Ending is what one process learnt of why Slurm ended an allocation.
type Ending struct {
	Allocation string `cbor:"1,keyasint"`
	// Cause is "time-limit", "cancelled", "preempted", "node-failure" or "out-of-memory". It is
	// "terminated" if SIGTERM came and Slurm has not said why, and empty if the allocation goes on.
	Cause string    `cbor:"2,keyasint,omitempty"`
	At    time.Time `cbor:"3,keyasint"`
}

// WriteLaunch writes or replaces the file of a launch.
func WriteLaunch(dir string, l Launch) error {
	return writeFile(dir, launchPrefix+l.Tag+extension, []section{{tagLaunch, l}}, os.Rename)
}

// WriteEnding writes or replaces the file with the given name, which must be unique to its writer.
func WriteEnding(dir, name string, e Ending) error {
	return writeFile(dir, endingPrefix+name+extension, []section{{tagEnding, e}}, os.Rename)
}

// ReadLaunches reads only the launches of the result in dir, and leaves out any that are damaged.
func ReadLaunches(dir string) []Launch {
	launches, _ := readAll[Launch](dir, launchPrefix, tagLaunch)
	return launches
}

// readLaunches adds the files that describe launches and allocations to a profile that has its jobs.
func (p *Profile) readLaunches(dir string) {
	launches, first := readAll[Launch](dir, launchPrefix, tagLaunch)
	endings, second := readAll[Ending](dir, endingPrefix, tagEnding)
	p.Launches, p.Damage = launches, append(append(p.Damage, first...), second...)
	byTag, byAllocation := map[string]*Launch{}, map[string][]Ending{}
	for i, l := range launches {
		byTag[l.Tag] = &launches[i]
	}
	for _, e := range endings {
		byAllocation[e.Allocation] = append(byAllocation[e.Allocation], e)
	}
	for _, job := range p.Jobs {
		for _, q := range job.Ranks {
			q.Node.Launch = byTag[q.Node.Tag]
			if q.Node.Allocation != nil {
				q.Node.Endings = byAllocation[q.Node.Allocation.ID]
			}
		}
	}
}

// readAll reads the sections with a tag from the files with a prefix.
func readAll[T any](dir, prefix, tag string) (values []T, damage []Damage) {
	names, _ := filesWith(dir, prefix) // a folder that cannot be read has none
	for _, name := range names {
		sound, err := readSections[T](dir, name, tag)
		values = append(values, sound...)
		if err != nil {
			damage = append(damage, Damage{name, withoutPath(err).Error()})
		}
	}
	return values, damage
}
