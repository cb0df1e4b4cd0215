package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

// fallbackDir is where a host keeps a launch's files if it cannot make the result folder.
func fallbackDir(tag string) string { return fmt.Sprintf("/tmp/gprof-mpi-%d-%s", os.Geteuid(), tag) }

// makeFallbackDir makes the fallbackDir, and reports whether it is this user's own.
func makeFallbackDir(tag string) (dir string, ok bool) {
	_ = os.Mkdir(fallbackDir(tag), 0o700) // another rank may have made it
	return fallbackDir(tag), isOwnDir(fallbackDir(tag))
}

// temporaryCache is where a host keeps the library for one launch if it has no cache of its own.
func temporaryCache(folder, tag string) string { return filepath.Join(folder, ".library-"+tag) }

func isOwnDir(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// canCreate reports whether dir is writable or can be created. It creates nothing, as a launch that runs no MPI must leave nothing behind.
func canCreate(dir string) bool {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return canCreate(filepath.Dir(dir))
	}
	return err == nil && info.IsDir() && unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

// outputDir returns where this host records.
func (r request) outputDir() (string, error) {
	if canCreate(r.Dir) {
		return r.Dir, nil
	}
	dir, ok := makeFallbackDir(r.Tags[0])
	if !ok {
		return "", fmt.Errorf("it can write neither to %s nor to %s; choose another folder with -o", r.Dir, dir)
	}
	return dir, nil
}

// withUsableCache calls use with GPROF_MPI_CACHE set to each place for the library, until it succeeds.
// It reports whether that place is for this launch only.
func (r request) withUsableCache(use func() error) (temporary bool, err error) {
	places := []string{environ.List(r.Settings).Get(settings.Cache.Name)}
	if isOwnDir(r.Cache) {
		places = append(places, r.Cache)
	}
	if own, err := os.UserCacheDir(); err == nil {
		places = append(places, filepath.Join(own, "gprof-mpi"))
	}
	try := func(place string) bool {
		err = errors.Join(os.Setenv(settings.Cache.Name, place), use())
		return !errors.Is(err, intercept.ErrNoCache)
	}
	if slices.ContainsFunc(places, func(place string) bool { return place != "" && try(place) }) {
		return false, err
	}
	folder, err := r.outputDir()
	if err != nil {
		return true, err
	}
	usable := try(temporaryCache(folder, r.Tags[0]))
	if !usable && folder == r.Dir {
		// Others may be able to write to the result folder, or it cannot hold programs.
		if dir, ok := makeFallbackDir(r.Tags[0]); ok {
			try(temporaryCache(dir, r.Tags[0]))
		}
	}
	return true, err
}

// rankSetup returns the shell code that profiles a rank on this host, or that says why it cannot be profiled.
func (r request) rankSetup() string {
	env := environ.List(os.Environ())
	variables, err := r.rankVariables(env)
	if err == nil {
		return "export " + shellQuote(variables...)
	}
	if cmp.Or(env.Get("OMPI_COMM_WORLD_LOCAL_RANK"), env.Get("MPI_LOCALRANKID"), env.Get("SLURM_LOCALID"), "0") != "0" {
		return "" // one rank of each host reports it
	}
	host, _ := os.Hostname()
	return "printf '%s\\n' " + shellQuote(fmt.Sprintf("gprof-mpi: the ranks on %s run without profiling: %v", host, err)) + " >&2"
}

// rankVariables returns the request's settings, with the paths that hold on this host.
func (r request) rankVariables(env environ.List) (environ.List, error) {
	folder, err := r.outputDir()
	if err != nil {
		return nil, err
	}
	executable, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var library string
	_, err = r.withUsableCache(func() (err error) {
		library, err = intercept.Library(executable, func() {})
		return err
	})
	variables := environ.List(r.Settings).Set(settings.Output.Name, folder).Set(settings.Executable.Name, executable)
	return variables.Set("LD_PRELOAD", env.PreloadWith(library)), err
}
