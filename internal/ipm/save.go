package ipm

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
)

// SaveLog writes the log where the settings say. Relative paths start at cwd. The error is for the user.
func SaveLog(cwd string, r *analyze.Report, s Settings) error {
	if s.file == os.DevNull {
		return nil
	}
	resolve := func(path string) string {
		if filepath.IsAbs(path) || cwd == "" {
			return path
		}
		return cwd + "/" + path // not cleaned: ".." may follow a link
	}
	var f *os.File
	var err, moved error
	place, variable := resolve(s.file), "IPM_OUTFILE"
	if s.file != "" {
		f, err = overwriteFile(place)
	} else {
		place, variable = resolve(s.folder), "IPM_LOGDIR"
		if _, err := os.Stat(place); s.folder != "" && errors.Is(err, fs.ErrNotExist) { // as IPM does
			moved, place = fmt.Errorf("IPM_LOGDIR %s does not exist, so the IPM log is in %s", s.folder, cwd), cwd
		}
		f, err = createUnique(place, safeName(s.user), r.Job.StartedAt)
	}
	if err == nil {
		// ipm_parse would take half a log for a whole one.
		err = WriteLog(f, r, s)
		if err != nil {
			_ = f.Truncate(0)
		}
		err = cmp.Or(err, f.Close())
		if err != nil && s.file == "" {
			os.Remove(f.Name())
		}
	}
	if err == nil {
		return moved
	}
	if path, ok := errors.AsType[*fs.PathError](err); ok {
		err = path.Err
	}
	return fmt.Errorf("cannot write the IPM log to %s: %w; choose another %s, and get this job's with `gprof-mpi report --format ipm-xml`",
		place, err, variable)
}

// overwriteFile refuses a pipe, which might never open, and a device such as /dev/stdout, which would be the collector's.
func overwriteFile(path string) (*os.File, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	return os.Create(path)
}

// createUnique takes the next microsecond if a name is in use.
func createUnique(folder, user string, started time.Time) (*os.File, error) {
	if folder != "" {
		folder += "/"
	}
	for ; ; started = started.Add(time.Microsecond) {
		f, err := os.OpenFile(folder+user+"."+timestamp(started)+".ipm.xml", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return f, err
		}
	}
}
