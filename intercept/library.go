//go:build linux

// Package intercept provides the library that is preloaded into MPI programs,
// and reads what it records.
package intercept

//go:generate go run ./internal/gen

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

//go:embed lib
var libraryFiles embed.FS

func embeddedFiles() (names []string) {
	_ = fs.WalkDir(libraryFiles, "lib", func(name string, e fs.DirEntry, _ error) error { // it is in memory
		if !e.IsDir() {
			names = append(names, name)
		}
		return nil
	})
	return names
}

const (
	libraryName = "libgprof-mpi.so"
	// linkName is the link beside the library by which a rank finds the collector.
	linkName = "gprof-mpi"
)

// Prebuilt reports whether Library takes the library from this executable, and so needs no compiler.
// Releases hold one, which GPROF_MPI_CC overrides.
func Prebuilt() bool { return prebuilt != "" && os.Getenv(settings.Compiler.Name) == "" }

// Library returns the path of the library to preload, putting it into the user's
// cache if it is not there. If that takes a compiler, it calls compiling first.
// The library will start the executable at the path collector.
func Library(collector string, compiling func()) (string, error) {
	dir, err := cacheFolder()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, libraryName)
	switch {
	case intact(path):
	case Prebuilt():
		err = publish([]byte(prebuilt), path)
	default:
		err = buildOnce(path, compiling)
	}
	if err != nil {
		return "", err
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
// share a home folder can differ in processor and C library. A prebuilt
// library suits every distribution, so its checksum is enough.
func buildID() string {
	if Prebuilt() {
		return fmt.Sprintf("%s-%x", runtime.GOARCH, prebuilt[len(prebuilt)-checksumSize:])
	}
	var c checksum
	buffer := make([]byte, 32<<10)
	for _, name := range embeddedFiles() {
		content, _ := libraryFiles.Open(name) // it is in memory
		size, _ := io.CopyBuffer(&c, content, buffer)
		fmt.Fprintln(&c, name, size)
	}
	release, _ := os.ReadFile("/etc/os-release")
	fmt.Fprintln(&c, compileFlags, linkFlags, string(release))
	return fmt.Sprintf("%s-%x", runtime.GOARCH, c.sum())
}

// Adopt puts a library from another host into the user's cache, so that Library need not compile one.
// build is the name of the folder that held it there. It does nothing if that host is of another kind.
func Adopt(build string, library []byte) error {
	if build != buildID() {
		return nil
	}
	if !hasChecksum(bytes.NewReader(library), int64(len(library))) {
		return errors.New("the library was damaged on its way")
	}
	dir, err := cacheFolder()
	if err != nil || intact(filepath.Join(dir, libraryName)) {
		return err
	}
	return publish(library, filepath.Join(dir, libraryName))
}

// publish makes the library appear at path whole.
func publish(library []byte, path string) error {
	work, err := os.MkdirTemp(filepath.Dir(path), "build-")
	if err != nil {
		return cacheError(err)
	}
	defer os.RemoveAll(work)
	built := filepath.Join(work, libraryName)
	if err := os.WriteFile(built, library, 0o644); err != nil {
		return cacheError(err)
	}
	return os.Rename(built, path)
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
	return publish(withChecksum(data), path)
}

func cacheError(err error) error {
	return fmt.Errorf("cannot store the profiling library: %w; free some space or set GPROF_MPI_CACHE", err)
}
