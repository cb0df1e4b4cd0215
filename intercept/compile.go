//go:build linux

package intercept

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/settings"
)

var (
	// Vector moves of freshly stored fields stall the hot path.
	// A sibling call could rewrite stack words that the caller never passed.
	// Fortified functions differ between versions of glibc.
	// Unwind tables let a C++ exception from a callback pass through a wrapper.
	compileFlags = []string{
		"-std=gnu11", "-I.", "-D_GNU_SOURCE", "-O2", "-fPIC", "-fvisibility=hidden",
		"-U_FORTIFY_SOURCE", "-fno-tree-vectorize", "-fno-optimize-sibling-calls", "-fasynchronous-unwind-tables",
	}
	// The signal handler must not run into a lazy binding.
	// Before glibc 2.34, two parts of libc are separate files. Later ones keep those only under their full names.
	linkFlags = []string{
		"-shared", "-Wl,-z,defs,-z,now", "-Wl,--no-as-needed", "-ldl", "-lpthread", "-l:libdl.so.2", "-l:libpthread.so.0", "-Wl,--as-needed",
	}
)

// Compiler returns the C compiler that Library would try first, unless the library is Prebuilt.
func Compiler() (string, error) {
	found, err := compilers()
	if err != nil {
		return "", err
	}
	return found[0], nil
}

// compilers prefers gcc to cc, and ignores CC: on clusters both often link MPI.
func compilers() ([]string, error) {
	if runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" {
		return nil, fmt.Errorf("profiling needs an x86-64 or arm64 machine, and this is %s", runtime.GOARCH)
	}
	if named := os.Getenv(settings.Compiler.Name); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return nil, fmt.Errorf("GPROF_MPI_CC names the C compiler %s, which is not there; correct or unset it", named)
		}
		path, err = filepath.Abs(path)
		return []string{path}, err
	}
	var found []string
	for _, name := range []string{"gcc", "clang", "cc"} {
		if path, err := exec.LookPath(name); err == nil {
			found = append(found, path)
		}
	}
	if found == nil {
		return nil, errors.New("no C compiler is on PATH, and one is needed once, to build the profiling library; " +
			"install one (apt install gcc, or module load gcc), name it in GPROF_MPI_CC, or use a release archive, which needs none")
	}
	return found, nil
}

// compileWithAny builds the library in the empty folder work, and returns its content.
func compileWithAny(candidates []string, work string) ([]byte, error) {
	lib, _ := fs.Sub(libraryFiles, "lib")
	if err := os.CopyFS(work, lib); err != nil {
		return nil, cacheError(err)
	}
	// Link-time optimisation saves a third of a call's cost, where the compiler has it.
	// Packed relocations need glibc 2.36, and a linker that does not know the option makes none.
	const unpacked = "-Wl,-z,nopack-relative-relocs"
	extras := [][]string{{"-flto=auto", unpacked}, {"-flto=auto"}, nil}
	if runtime.GOARCH == "amd64" {
		// Skylake and Cascade Lake do not cache a decoded jump that crosses 32 bytes, which costs up to a seventh more.
		extras = slices.Insert(extras, 0, []string{"-flto=auto", unpacked, "-Wa,-mbranches-within-32B-boundaries"})
	}
	var first error
	for _, cc := range candidates {
		for _, extra := range extras {
			if err := compile(cc, work, extra); err == nil {
				return withoutVersions(filepath.Join(work, "a.so"))
			} else if first == nil && extra == nil {
				first = err
			}
		}
	}
	return nil, fmt.Errorf("cannot compile the profiling library: %w\n"+
		"Install gcc and the C library's headers (libc6-dev), or name a working gcc or clang in GPROF_MPI_CC", first)
}

// withoutVersions reads a library, and takes out the versions of glibc that it asks for. The linker names
// those of this machine, and with an older glibc, as in a container, the loader would refuse to start the
// program. The library uses only what glibc 2.17 has, and the oldest version of each function suits it.
func withoutVersions(path string) ([]byte, error) {
	library, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := elf.NewFile(bytes.NewReader(library))
	if err != nil {
		return nil, fmt.Errorf("the compiler made no library: %w; name a working gcc or clang in GPROF_MPI_CC", err)
	}
	const entrySize, ignored = 16, elf.DT_CHECKSUM
	for _, p := range f.Progs {
		if p.Type != elf.PT_DYNAMIC {
			continue
		}
		for entry := range slices.Chunk(library[p.Off:p.Off+p.Filesz], entrySize) {
			tag := elf.DynTag(f.ByteOrder.Uint64(entry))
			if tag == elf.DT_VERNEED || tag == elf.DT_VERNEEDNUM || tag == elf.DT_VERSYM {
				f.ByteOrder.PutUint64(entry, uint64(ignored))
			}
		}
	}
	return library, nil
}

// compiledFiles returns the paths, within lib, of the files that the compiler is given.
func compiledFiles() (files []string) {
	for _, name := range embeddedFiles() {
		if strings.HasSuffix(name, ".c") || strings.HasSuffix(name, ".S") {
			files = append(files, strings.TrimPrefix(name, "lib/"))
		}
	}
	return files
}

func compile(cc, work string, extra []string) error {
	cmd := exec.Command(cc, slices.Concat(compileFlags, extra, compiledFiles(), []string{"-o", "a.so"}, linkFlags)...)
	cmd.Dir = work
	if out, err := cmd.CombinedOutput(); err != nil {
		lines := strings.SplitAfterN(strings.TrimSpace(string(out)), "\n", 7)
		return fmt.Errorf("%s: %w\n%s", cc, err, strings.Join(lines[:min(len(lines), 6)], ""))
	}
	return nil
}
