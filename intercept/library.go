//go:build linux

// Package intercept provides the library that is preloaded into MPI programs,
// and reads what it records.
package intercept

//go:generate go run ./internal/gen

import (
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

//go:embed lib
var sources embed.FS

const (
	libraryName = "libgprof-mpi.so"
	// linkName is the link beside the library by which a rank finds the collector.
	linkName = "gprof-mpi"
)

// Library returns the path of the library to preload, compiling it into the
// user's cache if it is not there. It calls compiling first in that case.
// The library will start the executable at the path collector.
func Library(collector string, compiling func()) (string, error) {
	dir, err := cacheFolder()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, libraryName)
	if !intact(path) {
		if err := buildOnce(path, compiling); err != nil {
			return "", err
		}
	}
	link := filepath.Join(dir, linkName)
	if target, _ := os.Readlink(link); target != collector {
		// The link is one of three ways to the collector, so a read-only cache is no error.
		temporary := fmt.Sprintf("%s.%d", link, os.Getpid())
		if os.Symlink(collector, temporary) == nil && os.Rename(temporary, link) != nil {
			os.Remove(temporary)
		}
	}
	return path, nil
}

// buildID names everything that the compiled library depends on. Nodes that
// share a home folder can differ in processor and C library.
func buildID() string {
	h := sha256.New()
	entries, _ := sources.ReadDir("lib")
	for _, e := range entries {
		content, _ := sources.ReadFile("lib/" + e.Name())
		fmt.Fprintln(h, e.Name(), len(content))
		h.Write(content)
	}
	release, _ := os.ReadFile("/etc/os-release")
	fmt.Fprintln(h, compileFlags, linkFlags, string(release))
	return fmt.Sprintf("%s-%x", runtime.GOARCH, h.Sum(nil)[:8])
}

// cacheFolder creates the folder for this build in the first usable place.
func cacheFolder() (string, error) {
	roots := []string{os.Getenv("GPROF_MPI_CACHE")}
	if roots[0] == "" {
		roots[0] = filepath.Join(os.TempDir(), fmt.Sprint("gprof-mpi-", os.Geteuid()))
		if cache, err := os.UserCacheDir(); err == nil {
			roots = []string{filepath.Join(cache, "gprof-mpi"), roots[0]}
		}
	}
	var problems []string
	for _, root := range roots {
		root, err := filepath.Abs(root)
		dir := filepath.Join(root, buildID())
		if err == nil {
			err = prepareCache(root, dir)
		}
		if err == nil {
			return dir, nil
		}
		problems = append(problems, err.Error())
	}
	return "", fmt.Errorf("no place to keep the profiling library: %s; "+
		"set GPROF_MPI_CACHE to a folder of your own that every node can read", strings.Join(problems, ", and "))
}

func prepareCache(root, dir string) error {
	if strings.ContainsAny(dir, " :") {
		return fmt.Errorf("%s has a space or a colon, which LD_PRELOAD cannot express", root)
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	// Whoever can replace the library runs code in the user's jobs.
	for _, path := range []string{root, dir} {
		info, err := os.Stat(path)
		if err != nil {
			return err
		}
		owner, mode := int(info.Sys().(*syscall.Stat_t).Uid), info.Mode()
		if owner != os.Geteuid() && owner != 0 || mode&0o002 != 0 && (path == dir || mode&fs.ModeSticky == 0) {
			return fmt.Errorf("another user can change %s", path)
		}
	}
	var fsInfo unix.Statfs_t
	if unix.Statfs(dir, &fsInfo) == nil && fsInfo.Flags&unix.ST_NOEXEC != 0 {
		return fmt.Errorf("%s is mounted noexec", root)
	}
	if err := unix.Access(dir, unix.W_OK); err != nil && !intact(filepath.Join(dir, libraryName)) {
		return fmt.Errorf("cannot write to %s: %w", dir, err)
	}
	return nil
}

// A cached library ends with the SHA-256 of the rest, which the loader ignores.
// Preloading a truncated one would kill every program with SIGBUS.
func intact(path string) bool {
	data, err := os.ReadFile(path)
	n := len(data) - sha256.Size
	return err == nil && n > 0 && sha256.Sum256(data[:n]) == [sha256.Size]byte(data[n:])
}

// buildOnce compiles the library, unless another process does so meanwhile.
func buildOnce(path string, compiling func()) error {
	dir := filepath.Dir(path)
	// The lock only saves work: without it, on some network file systems, the last rename wins.
	if lock, err := os.OpenFile(filepath.Join(dir, "lock"), os.O_RDWR|os.O_CREATE, 0o600); err == nil {
		defer lock.Close()
		for errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX), unix.EINTR) {
			continue
		}
	}
	if intact(path) {
		return nil
	}
	candidates, err := compilers()
	if err != nil {
		return err
	}
	compiling()
	work, err := os.MkdirTemp(dir, "build-")
	if err != nil {
		return cacheError(err)
	}
	defer os.RemoveAll(work)
	data, err := compileWithAny(candidates, work)
	if err != nil {
		return err
	}
	sum, built := sha256.Sum256(data), filepath.Join(work, libraryName)
	if err := os.WriteFile(built, append(data, sum[:]...), 0o644); err != nil {
		return cacheError(err)
	}
	return os.Rename(built, path)
}

func cacheError(err error) error {
	return fmt.Errorf("cannot store the profiling library: %w; free some space or set GPROF_MPI_CACHE", err)
}
