package cluster

import (
	"crypto/sha256"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/collect"
	"github.com/gprof-mpi/gprof-mpi/internal/host/rankenv"
	"github.com/gprof-mpi/gprof-mpi/internal/result"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

var endingFile = regexp.MustCompile(`^ending-[0-9]+-[a-z0-9]+\.gmp$`)

var launchFile = regexp.MustCompile(`^launch-[0-9a-f]{12}\.gmp$`)

// isResultFile reports whether a file is one that hosts send.
func isResultFile(name string) bool {
	_, ok := result.ParseFile(name)
	return ok || name == result.RunFile || endingFile.MatchString(name) || launchFile.MatchString(name)
}

// isGatheredHere reports whether a folder is a result into which this host has fetched the others' files. It is sent whole, and stays.
func isGatheredHere(dir string) bool {
	host, _ := os.Hostname()
	return slices.ContainsFunc(profile.ReadLaunches(dir), func(l profile.Launch) bool { return l.Host == host })
}

// folders returns those of this host that may hold the launches' files. A folder that is shared with the requesting host is left out.
func (r request) folders() (dirs []string) {
	if _, err := os.Lstat(filepath.Join(r.Dir, r.Marker)); r.Marker != "" && errors.Is(err, os.ErrNotExist) {
		dirs = append(dirs, r.Dir)
	}
	for _, tag := range r.Tags {
		if rankenv.IsTag(tag) && isOwnDir(fallbackDir(tag)) {
			dirs = append(dirs, fallbackDir(tag))
		}
	}
	return dirs
}

// files returns the paths of what this host has recorded of the launches. Hosts that share a folder send their own.
func (r request) files() (paths []string) {
	host, _ := os.Hostname()
	for _, dir := range r.folders() {
		before := len(paths)
		whole := isGatheredHere(dir)
		for _, f := range result.Files(dir) {
			if (whole || f.Host == human.Token(host)) && (r.Tags == nil || slices.Contains(r.Tags, f.Tag)) {
				paths = append(paths, filepath.Join(dir, f.Name))
			}
		}
		entries, _ := os.ReadDir(dir)
		for _, e := range entries {
			if len(paths) > before && (e.Name() == result.RunFile || endingFile.MatchString(e.Name()) || whole && launchFile.MatchString(e.Name())) {
				paths = append(paths, filepath.Join(dir, e.Name()))
			}
		}
	}
	return paths
}

// filesToSend returns the files once the collectors have written them, and removes what else the launches needed.
func (r request) filesToSend() []string {
	for _, tag := range r.Tags {
		collect.Sync(r.Dir, tag)
		collect.Sync(fallbackDir(tag), tag)
	}
	for _, dir := range r.folders() {
		for _, tag := range r.Tags {
			if cache := temporaryCache(dir, tag); rankenv.IsTag(tag) && isOwnDir(cache) && os.RemoveAll(cache) == nil {
				os.Remove(dir) // if it is empty
			}
		}
		if dir != r.Dir {
			os.Remove(dir) // likewise
		}
	}
	return r.files()
}

// removeArrivedFiles removes the files only if they are, to the byte, what has arrived. A folder is removed with its last collector's file.
func (r request) removeArrivedFiles(answer reply) {
	files := r.files()
	sum := sha256.New()
	if writeReply(sum, answer, files) != nil || !slices.Contains(r.Arrived, [checksumPrefix]byte(sum.Sum(nil))) {
		return
	}
	for _, path := range files {
		if _, ok := result.ParseFile(filepath.Base(path)); ok && !isGatheredHere(filepath.Dir(path)) {
			os.Remove(path)
		}
	}
	for _, dir := range r.folders() {
		// A launcher that runs on this host may have the folder for a result of its own.
		entries, _ := os.ReadDir(dir)
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool {
			return e.Name() != result.RunFile && !endingFile.MatchString(e.Name()) && !isHalfWritten(e.Name(), files)
		}) {
			continue
		}
		for _, e := range entries {
			os.Remove(filepath.Join(dir, e.Name()))
		}
		os.Remove(dir)
	}
}

// isHalfWritten reports whether name is the temporary file of one of the given ones, as a killed collector leaves it.
func isHalfWritten(name string, files []string) bool {
	return slices.ContainsFunc(files, func(path string) bool { return strings.HasPrefix(name, "."+filepath.Base(path)+".") })
}
