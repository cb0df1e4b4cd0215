package result

import (
	"crypto/rand"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// RunFile is the name of the file that makes a folder a result.
const RunFile = "run.gmp"

// File is one that a collector wrote. Its name says where, and for which launch.
type File struct {
	Name string
	// Kind is "node" or "trace". Host is as human.Token gives it.
	Kind, Host, Tag string
}

var fileName = regexp.MustCompile(`^(node|trace)-([A-Za-z0-9._-]*)-(?:([0-9a-f]{12})\.)?[a-z0-9]+\.gmp$`)

// NewName returns a name for the files of one collector and launch. The tag may be empty.
func NewName(host, tag string) string {
	if tag != "" {
		tag += "."
	}
	return human.Token(host) + "-" + tag + strings.ToLower(rand.Text()[:10])
}

// ParseFile reads a file's name.
func ParseFile(name string) (File, bool) {
	m := fileName.FindStringSubmatch(name)
	if m == nil {
		return File{}, false
	}
	return File{name, m[1], m[2], m[3]}, true
}

// Files lists the collectors' files in dir.
func Files(dir string) (files []File) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		if f, ok := ParseFile(e.Name()); ok && e.Type().IsRegular() {
			files = append(files, f)
		}
	}
	return files
}

// Coverage says how much of a launch is in a folder.
type Coverage struct {
	// AllEnded says that every rank's end is there, and AllFinalized that all got through MPI_Finalize too.
	AllEnded, AllFinalized bool
	Nodes                  int
	Allocation             *profile.Allocation
}

// CoverageOf looks for the launch with a tag. It reads only the start of each node file.
func CoverageOf(dir, tag string) Coverage {
	type world struct {
		size  int
		ended map[profile.Rank]bool
	}
	nodes := readRolls(dir, func(f File) bool { return f.Tag == tag })
	c := Coverage{Nodes: len(nodes), AllEnded: len(nodes) > 0}
	worlds := map[string]*world{}
	finalized := true
	for _, node := range nodes {
		w := worlds[node.Job]
		if w == nil {
			w = &world{ended: map[profile.Rank]bool{}}
			worlds[node.Job] = w
		}
		w.size = max(w.size, node.Roll.Size)
		for _, rank := range node.Roll.Ended {
			w.ended[rank] = true
		}
		c.Allocation = node.Allocation
		finalized = finalized && node.Roll.Finalized == len(node.Roll.Ended)
	}
	for _, w := range worlds {
		c.AllEnded = c.AllEnded && len(w.ended) >= w.size
	}
	c.AllFinalized = c.AllEnded && finalized
	return c
}

func readRolls(dir string, test func(File) bool) (nodes []*profile.Node) {
	for _, f := range Files(dir) {
		if f.Kind != "node" || !test(f) {
			continue
		}
		if node, err := profile.ReadRoll(dir, f.Name); err == nil {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// hasEnded reports whether this host has recorded the rank's end already, so that the result is of an earlier launch.
func hasEnded(dir string, rank int) bool {
	host, _ := os.Hostname()
	return slices.ContainsFunc(readRolls(dir, func(f File) bool { return f.Host == human.Token(host) }), func(n *profile.Node) bool {
		return slices.Contains(n.Roll.Ended, profile.Rank(rank))
	})
}
