package ceilings

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

const (
	// methodVersion is part of the file's name. Raise it when a figure comes to mean something else.
	methodVersion = 1
	maxAge        = 30 * 24 * time.Hour
	// The node that wrote the file may have a clock that is ahead.
	maxClockSkew = 24 * time.Hour
)

// Cached returns the ceilings stored in dir for this kind of machine. If they are missing, damaged,
// implausible or over 30 days old, it does as Refresh does.
func Cached(dir string) *profile.Ceilings { return newCache(dir).get() }

// Refresh measures this node and stores the result in dir. An empty or unwritable dir only means
// that nothing is stored. Nodes may share dir.
func Refresh(dir string) *profile.Ceilings { return newCache(dir).refresh() }

type cache struct {
	dir, kind string
	measure   func() *profile.Ceilings
}

func newCache(dir string) cache { return cache{dir, machineKind(), measureNode} }

func (c cache) path() string {
	hash := sha256.Sum256(fmt.Append(nil, methodVersion, c.kind))
	return filepath.Join(c.dir, fmt.Sprintf("ceilings-%x.json", hash[:8]))
}

func (c cache) get() *profile.Ceilings {
	if c.dir != "" {
		var stored profile.Ceilings
		data, err := os.ReadFile(c.path())
		if err == nil && json.Unmarshal(data, &stored) == nil && plausible(&stored) && recent(stored.Measured) {
			return &stored
		}
	}
	return c.refresh()
}

func (c cache) refresh() *profile.Ceilings {
	measured := c.measure()
	if c.dir != "" && plausible(measured) {
		_ = c.store(measured) // The next job measures again.
	}
	return measured
}

// store renames a whole file into place, so that a reader never sees part of one.
func (c cache) store(measured *profile.Ceilings) error {
	data, err := json.Marshal(measured)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(c.dir, 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.dir, ".ceilings-*")
	if err != nil {
		return err
	}
	_, err = file.Write(append(data, '\n'))
	err = errors.Join(err, file.Close())
	if err == nil {
		_ = os.Chmod(file.Name(), 0o644) // For a folder that users share; not all file systems have modes.
		err = os.Rename(file.Name(), c.path())
	}
	if err != nil {
		os.Remove(file.Name())
	}
	return err
}

func recent(measured time.Time) bool {
	age := time.Since(measured)
	return -maxClockSkew <= age && age <= maxAge
}

// plausible has limits far beyond any real machine's. The node's bandwidth may be absent, as it is
// wherever threads may not be pinned.
func plausible(c *profile.Ceilings) bool {
	within := func(value, low, high float64) bool { return low <= value && value <= high }
	return within(c.Hertz, 1e8, 2e10) &&
		within(c.ScalarFlops, 1e7, 1e12) && within(c.VectorFlops, 1e7, 1e13) &&
		slices.Contains([]int{128, 256, 512}, c.VectorBits) &&
		within(c.CacheBandwidth, 1e8, 1e13) && within(c.MemoryBandwidth, 1e8, 1e12) &&
		within(c.Latency.Seconds(), 10e-9, 10e-6) &&
		(c.Cores == 0 && c.NodeBandwidth == 0 || c.Cores > 0 && within(c.NodeBandwidth, 1e8, 1e14))
}
