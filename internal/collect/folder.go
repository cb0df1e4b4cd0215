package collect

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// folder is the result folder of a job, and this node's files in it.
type folder struct {
	dir         string
	ownName     bool // the collector names it, and must say where it is
	created     bool
	run         profile.Run
	fileName    string // the part that the node file and the file of traces share
	tracesStale bool   // the file of traces is out of date
}

// create makes the folder unless that has been done. first is the job's first rank on this node.
func (f *folder) create(first *rank) error {
	if f.created {
		return nil
	}
	var err error
	if f.ownName {
		f.dir, err = result.Create("", f.run.Command[0], f.run, first.placement.Rank)
		if err != nil && first.fallbackDir != "" {
			f.dir, err = result.CreateIn(first.fallbackDir, f.run.Command[0], f.run, first.placement.Rank)
		}
	} else {
		err = result.Extend(f.dir, f.run)
	}
	f.created = err == nil
	return err
}

// write writes the node file, and the traces if they are stale.
func (f *folder) write(node *profile.Node) error {
	if f.fileName == "" {
		f.fileName = result.NewName(node.Host.Name, node.Tag)
	}
	err := profile.WriteNode(f.dir, f.fileName, node)
	if err != nil && f.repair(err) {
		f.tracesStale = true
		err = profile.WriteNode(f.dir, f.fileName, node)
	}
	if err == nil && f.tracesStale {
		err = profile.WriteTraces(f.dir, f.fileName, node)
	}
	if err != nil {
		return result.Unwritable(f.dir, err)
	}
	f.tracesStale = false
	return nil
}

// repair reports whether it has removed the cause of an error in writing the node file.
func (f *folder) repair(err error) bool {
	switch {
	case errors.Is(err, fs.ErrNotExist): // another launch's files were fetched, and the folder went with them
		return result.Extend(f.dir, f.run) == nil
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT): // the traces matter less
		return os.Remove(filepath.Join(f.dir, "trace-"+f.fileName+".gmp")) == nil
	}
	return false
}
