package cluster

import (
	"bytes"
	"cmp"
	"compress/flate"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gprof-mpi/gprof-mpi/intercept"
	"github.com/gprof-mpi/gprof-mpi/internal/host/environ"
)

// spool is where a host keeps a launch's files if it cannot make the result folder.
func spool(tag string) string { return fmt.Sprintf("/tmp/gprof-mpi-%d-%s", os.Geteuid(), tag) }

// passingCache is where it keeps the library if it has no cache of its own.
func passingCache(folder, tag string) string { return filepath.Join(folder, ".library-"+tag) }

func isOurs(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid()
}

// canMake reports whether dir is writable or can be created. A launch that runs no MPI must not leave it behind.
func canMake(dir string) bool {
	info, err := os.Stat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return canMake(filepath.Dir(dir))
	}
	return err == nil && info.IsDir() && unix.Access(dir, unix.W_OK|unix.X_OK) == nil
}

// folder returns where this host records.
func (r request) folder() (string, error) {
	if canMake(r.Dir) {
		return r.Dir, nil
	}
	dir := spool(r.Tags[0])
	if _ = os.Mkdir(dir, 0o700); !isOurs(dir) {
		return "", fmt.Errorf("it can write neither to %s nor to %s; choose another folder with -o", r.Dir, dir)
	}
	return dir, nil
}

// inSomeCache calls use with GPROF_MPI_CACHE set to each place for the library, until it succeeds.
// It reports whether that place is for this launch only.
func (r request) inSomeCache(use func() error) (passing bool, err error) {
	places := []string{environ.List(r.Settings).Get("GPROF_MPI_CACHE")}
	if isOurs(r.Cache) {
		places = append(places, r.Cache)
	}
	if own, err := os.UserCacheDir(); err == nil {
		places = append(places, filepath.Join(own, "gprof-mpi"))
	}
	try := func(place string) bool {
		err = errors.Join(os.Setenv("GPROF_MPI_CACHE", place), use())
		return !errors.Is(err, intercept.ErrNoCache)
	}
	if slices.ContainsFunc(places, func(place string) bool { return place != "" && try(place) }) {
		return false, err
	}
	folder, err := r.folder()
	if err == nil && !try(passingCache(folder, r.Tags[0])) && folder == r.Dir {
		// Others may be able to write to the result folder, or it cannot hold programs.
		if _ = os.Mkdir(spool(r.Tags[0]), 0o700); isOurs(spool(r.Tags[0])) {
			try(passingCache(spool(r.Tags[0]), r.Tags[0]))
		}
	}
	return true, err
}

// enter returns the shell code that profiles a rank on this host, or that says why it cannot be.
func (r request) enter() string {
	env, library := environ.List(os.Environ()), ""
	folder, err := r.folder()
	executable, notFound := os.Executable()
	if err = errors.Join(err, notFound); err == nil {
		_, err = r.inSomeCache(func() (err error) {
			library, err = intercept.Library(executable, func() {})
			return err
		})
	}
	if err == nil {
		settings := environ.List(r.Settings).Set("GPROF_MPI_OUTPUT", folder).Set("GPROF_MPI_EXE", executable)
		return "export " + quoted(settings.Set("LD_PRELOAD", env.PreloadWith(library))...)
	}
	if cmp.Or(env.Get("OMPI_COMM_WORLD_LOCAL_RANK"), env.Get("MPI_LOCALRANKID"), env.Get("SLURM_LOCALID"), "0") != "0" {
		return ""
	}
	host, _ := os.Hostname()
	return "printf '%s\\n' " + quoted(fmt.Sprintf("gprof-mpi: the ranks on %s run without profiling: %v", host, err)) + " >&2"
}

// parcelVariable is followed by the number of a part. Open MPI passes on a variable that begins so without -x,
// which it would refuse if a parameter file has a list of variables. Other launchers pass on all.
const parcelVariable = "OMPI_GPROF_MPI_PARCEL_"

// parcel returns a file as variables that are short enough for any launcher. As arguments it would
// be too long for Open MPI, which joins those into one variable.
func parcel(path string) (variables []string, err error) {
	const longest = 32 << 10
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	w, _ := flate.NewWriter(&packed, flate.DefaultCompression) // the level is valid
	_, err = w.Write(data)
	if err = errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	for part := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, packed.Bytes()), longest) {
		variables = append(variables, fmt.Sprint(parcelVariable, len(variables), "=", string(part)))
	}
	return variables, nil
}

// store keeps the library that came as a parcel.
func (r request) store() (passing bool, err error) {
	const largest = 64 << 20
	var text strings.Builder
	for i := 0; os.Getenv(fmt.Sprint(parcelVariable, i)) != ""; i++ {
		text.WriteString(os.Getenv(fmt.Sprint(parcelVariable, i)))
	}
	packed := base64.NewDecoder(base64.StdEncoding, strings.NewReader(text.String()))
	library, err := io.ReadAll(io.LimitReader(flate.NewReader(packed), largest))
	if err != nil {
		return false, fmt.Errorf("the library was damaged on its way: %w", err)
	}
	return r.inSomeCache(func() error { return intercept.Adopt(r.Build, library) })
}
