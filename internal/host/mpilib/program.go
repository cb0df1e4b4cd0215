// Package mpilib finds out which MPI a program links, and which launcher belongs to it.
package mpilib

import (
	"bytes"
	"context"
	"debug/elf"
	"io"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Family is a group of MPI implementations whose launchers can start each other's programs.
type Family string

// The families. The zero value is an unknown one.
const (
	OpenMPI Family = "Open MPI"
	MPICH   Family = "MPICH, MVAPICH or Intel MPI"
)

// Program describes an executable. The zero value stands for a script or anything else.
type Program struct {
	// Library is the path of the MPI library that the loader would use, if any.
	Library string
	Family  Family
	// Missing lists the shared libraries that the loader cannot find.
	Missing []string
	// Static says that nothing can be preloaded, and StaticMPI that MPI is built in.
	Static, StaticMPI bool
	// AnyLauncher says that an MPICH speaks PMIx, and so runs under Open MPI's launcher.
	AnyLauncher bool
	// Threaded says that it links an OpenMP runtime, or starts threads itself.
	Threaded bool
	// NeverSpawns says that it calls MPI itself, and not MPI_Comm_spawn.
	NeverSpawns bool
}

var libraryName = regexp.MustCompile(`^lib(mpi|mpich|mpi_abi|mpi_(cray|gnu|intel|nvidia|aocc)[_0-9]*)\.so`)

// dependencyLine matches "NAME => PATH (0xADDRESS)" and "NAME => not found".
var dependencyLine = regexp.MustCompile(`(?m)^\s*(.+?) => (.*?)(?: \(0x.*)?$`)

// Inspect examines the file at path without running it.
func Inspect(path string) (p Program) {
	defer func() {
		if recover() != nil { // debug/elf is not hardened against damaged files
			p = Program{}
		}
	}()
	f, err := elf.Open(path)
	if err != nil {
		return p
	}
	defer f.Close()
	loader := interpreter(f)
	p.Static = loader == ""
	var names []string
	for _, match := range dependencyLine.FindAllStringSubmatch(listDependencies(loader, path), -1) {
		name, found := match[1], match[2]
		names = append(names, name)
		if found == "not found" {
			p.Missing = append(p.Missing, name)
		} else if p.Library == "" && libraryName.MatchString(name) {
			p.Library = found
		}
	}
	p.Threaded, p.NeverSpawns = isThreaded(f, names), neverSpawns(f)
	if p.Library == "" {
		symbols, _ := f.Symbols()
		p.StaticMPI = slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
			return (s.Name == "PMPI_Init" || s.Name == "MPI_Init") && s.Section != elf.SHN_UNDEF
		})
		return p
	}
	p.Family = familyOfLibrary(p.Library, names)
	p.AnyLauncher = p.Family == MPICH && anyHasPrefix(names, "libpmix.")
	return p
}

// neverSpawns knows the names of C and of Fortran.
func neverSpawns(f *elf.File) bool {
	symbols, _ := f.DynamicSymbols()
	imports := func(prefix string) bool {
		return slices.ContainsFunc(symbols, func(s elf.Symbol) bool {
			return s.Section == elf.SHN_UNDEF && strings.HasPrefix(strings.ToLower(s.Name), prefix)
		})
	}
	return imports("mpi_") && !imports("mpi_comm_spawn")
}

func anyHasPrefix(names []string, prefixes ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(name, p) })
	})
}

func interpreter(f *elf.File) string {
	for _, p := range f.Progs {
		if p.Type == elf.PT_INTERP {
			name, _ := io.ReadAll(io.LimitReader(p.Open(), 4096))
			return string(bytes.TrimRight(name, "\x00"))
		}
	}
	return ""
}

// listDependencies asks the program's own loader, as ldd does.
func listDependencies(loader, program string) string {
	// Anything but a loader might ignore the variable below and run the program.
	if !strings.HasPrefix(filepath.Base(loader), "ld-linux") {
		return ""
	}
	program, err := filepath.EvalSymlinks(program) // $ORIGIN is the real file's folder
	if err == nil {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return ""
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, loader, program)
	cmd.Env = append(cmd.Environ(), "LD_TRACE_LOADED_OBJECTS=1", "LD_PRELOAD=")
	out, _ := cmd.Output()
	return string(out)
}

func familyOfLibrary(path string, dependencies []string) Family {
	if anyHasPrefix(dependencies, "libopen-pal") {
		return OpenMPI
	}
	f, err := elf.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	if names := f.Section(".dynstr"); names != nil {
		if data, _ := names.Data(); bytes.Contains(data, []byte("\x00MPIR_")) || bytes.Contains(data, []byte("\x00MPII_")) {
			return MPICH
		}
	}
	return ""
}
