// Package result chooses, creates and finds result folders.
package result

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var errInUse = errors.New("is in use already, and a result is never overwritten; " +
	"choose another with -o, or leave -o out for a new name")

// Create makes the folder for a run and returns its path: dir, or if that is
// empty a new name in the current folder. Processes whose runs have the same
// Launch get the same folder; rank is the caller's place in that launch.
func Create(dir, program string, run profile.Run, rank int) (string, error) {
	if dir != "" {
		return dir, claim(dir, run, rank)
	}
	return CreateIn("", program, run, rank)
}

// CreateIn is Create for a new name in the folder parent.
func CreateIn(parent, program string, run profile.Run, rank int) (string, error) {
	name := "gprof-mpi-" + human.Token(filepath.Base(program)) + run.Started.Format("-20060102-150405")
	if run.Launch != "" {
		name = "gprof-mpi-job-" + run.Launch
	}
	name = filepath.Join(parent, name)
	dir := name
	for n := 2; ; n++ {
		if err := claim(dir, run, rank); !errors.Is(err, errInUse) {
			return dir, err
		}
		dir = fmt.Sprint(name, ".", n)
	}
}

// Extend makes dir a result if it is none yet, so that jobs can be added to it.
func Extend(dir string, run profile.Run) error {
	if _, err := profile.ReadRun(dir); err == nil {
		return nil
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		err = profile.Claim(dir, run)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return Unwritable(dir, err)
	}
	return nil
}

// Unwritable explains an error from writing into dir.
func Unwritable(dir string, err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fmt.Errorf("cannot write the result to %s: %w; "+
		"choose a writable folder with free space, by -o or %s", dir, err, settings.Output.Name)
}

// claim makes dir the run's result. It must be new, empty, or claimed by another rank of the same launch.
func claim(dir string, run profile.Run, rank int) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return Unwritable(dir, err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Unwritable(dir, err)
	}
	for _, e := range entries {
		if !strings.HasPrefix(e.Name(), ".run.") { // the run file that another rank is still writing
			err = fs.ErrExist
		}
	}
	if err == nil {
		err = profile.Claim(dir, run)
	}
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, fs.ErrExist):
		return Unwritable(dir, err)
	case run.Launch != "" && belongsTo(dir, run.Launch) && !hasEnded(dir, rank):
		return nil
	}
	return fmt.Errorf("the output folder %s %w", dir, errInUse)
}

func belongsTo(dir, launch string) bool {
	// A network file system may show another node's claim late.
	for range 20 {
		if run, err := profile.ReadRun(dir); err == nil {
			// Launchers reuse identities.
			return run.Launch == launch && (run.Ended.IsZero() || time.Since(run.Ended) < time.Minute)
		}
		time.Sleep(50 * time.Millisecond)
	}
	return false
}

// Newest returns the result in the current folder that was started last.
func Newest() (string, error) {
	entries, err := os.ReadDir(".")
	if err != nil {
		return "", err
	}
	var newest string
	var latest time.Time
	for _, e := range entries {
		if started, ok := startOf(e.Name()); ok && (newest == "" || started.After(latest)) {
			newest, latest = e.Name(), started
		}
	}
	if newest != "" {
		return newest, nil
	}
	if _, ok := startOf("."); ok {
		return ".", nil
	}
	return "", errors.New("there is no result in this folder; name one, or make one with `gprof-mpi run -- ./app`")
}

// startOf dates a result. One that cannot be read still counts, by its folder's
// time: passing over it would show an older result as the newest.
func startOf(dir string) (time.Time, bool) {
	run, err := profile.ReadRun(dir)
	if err == nil {
		return run.Started, true
	}
	info, statErr := os.Stat(dir)
	if statErr != nil || !info.IsDir() || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return time.Time{}, false
	}
	return info.ModTime(), true
}

// Discard removes the claim on a folder whose command never started, so that it can be used again.
func Discard(dir string) {
	if Files(dir) != nil {
		return
	}
	for _, l := range profile.ReadLaunches(dir) {
		os.Remove(filepath.Join(dir, "launch-"+human.Token(l.Tag)+".gmp"))
	}
	os.Remove(filepath.Join(dir, RunFile))
	os.Remove(dir)
}

// ReportCommand returns the command that reports on the result dir, for the user to copy.
func ReportCommand(dir string) string {
	if strings.HasPrefix(dir, "-") { // it would be taken for a flag
		dir = "./" + dir
	}
	return human.Command("gprof-mpi", "report", dir)
}

// Await loads a result whose command has just returned. It allows other nodes a
// moment to write the end of ranks that were killed and, if othersRunning, of
// ranks that have not been recorded at all yet.
func Await(dir string, othersRunning bool, open func(dir string) (*profile.Profile, error)) (*profile.Profile, error) {
	const longestWait = 3 * time.Second
	unfinished := func(j *profile.Job) bool {
		return othersRunning && len(j.Ranks) < j.Size ||
			slices.ContainsFunc(j.Ranks, func(p *profile.Process) bool { return !p.Ended })
	}
	deadline := time.Now().Add(longestWait)
	for pause := 20 * time.Millisecond; ; pause *= 2 {
		p, err := open(dir)
		if err != nil || !slices.ContainsFunc(p.Jobs, unfinished) || time.Now().After(deadline) {
			return p, err
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
