package stacks

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/profile"
)

// kindOf says what a module is to the programs of a job.
func (t *Tree) kindOf(m *module) profile.ModuleKind {
	switch {
	case m.script != nil:
		return kindOfScript(m.path)
	case m.interpreter:
		return profile.Interpreter
	case m.cLibrary || m.path == vdso || isInstalledApart(m.path, t.programsSoFar()):
		return profile.Installed
	}
	return ""
}

func isInPackages(path string) bool {
	return strings.Contains(path, "/site-packages/") || strings.Contains(path, "/dist-packages/")
}

func kindOfScript(path string) profile.ModuleKind {
	switch folder := filepath.Dir(path); {
	case isInPackages(path) || path == "<string>" || strings.HasPrefix(path, "<__array_function__") || strings.HasPrefix(path, "<attrs "): // nobody can open those
		return profile.PackageScript
	case strings.HasPrefix(path, "<frozen ") || strings.Contains(path, "/lib/python3") || strings.Contains(path, "/lib64/python3"):
		return profile.StandardScript
	case filepath.Base(folder) == "bin": // the commands of packages lie beside those
		if pythons, _ := filepath.Glob(filepath.Join(folder, "../lib*/python3*")); pythons != nil {
			return profile.PackageScript
		}
	}
	return profile.Script
}

// addProgram notes the executable of one of the job's processes.
func (t *Tree) addProgram(path string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if path != "" && !isInterpreter(path) && !slices.Contains(t.programs, path) {
		t.programs = append(t.programs, path)
	}
}

const systemPrefix = "/usr"

// prefixOf returns the folder into which a library was installed for others to build with, or "".
// That is the one above its folder lib, if it also has headers or is a Python environment.
func prefixOf(library string) string {
	parts := strings.Split(library, "/")
	for i, part := range parts {
		if part != "lib" && part != "lib64" {
			continue
		}
		prefix := strings.Join(parts[:i], "/")
		if prefix == "" || prefix == systemPrefix {
			return systemPrefix
		}
		for _, mark := range []string{"include", "conda-meta", "pyvenv.cfg"} {
			if _, err := os.Stat(filepath.Join(prefix, mark)); err == nil {
				return prefix
			}
		}
	}
	return ""
}

// isInstalledApart reports whether a library lies in another prefix than the programs do.
// The libraries that come with a program, as LAMMPS's does, are its own code.
func isInstalledApart(library string, programs []string) bool {
	prefix := prefixOf(library)
	inPrefix := func(program string) bool {
		if prefix == systemPrefix { // /usr/local and /usr/src are no part of it
			return strings.HasPrefix(program, "/usr/bin/") || strings.HasPrefix(program, "/usr/lib")
		}
		return strings.HasPrefix(program, prefix+"/")
	}
	return isInPackages(library) || prefix != "" && !slices.Contains(programs, library) && !slices.ContainsFunc(programs, inPrefix)
}

// isInstalledHeader reports whether a file of source lies in the folder include of the system, or beside an installed library that the job has loaded.
func (t *Tree) isInstalledHeader(file string) bool {
	prefix, _, found := strings.Cut(file, "/include/")
	if !found {
		return false
	}
	installed, known := t.headerPrefixes[prefix]
	if !known {
		programs, within := t.programsSoFar(), func(path string) bool { return strings.HasPrefix(path, prefix+"/") }
		installed = strings.HasPrefix(file, "/usr/include/") || strings.HasPrefix(file, "/usr/lib") ||
			!slices.ContainsFunc(programs, within) &&
				slices.ContainsFunc(t.modules.allMapped(), func(m *module) bool { return within(m.path) && isInstalledApart(m.path, programs) })
		t.headerPrefixes[prefix] = installed
	}
	return installed
}

// programsSoFar returns the executables, and the user's files of Python. One in a folder lib may have come with a library, as petsc4py does.
func (t *Tree) programsSoFar() []string {
	scripts := slices.DeleteFunc(t.modules.scriptPaths(), func(path string) bool { return kindOfScript(path) != profile.Script || prefixOf(path) != "" })
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return append(scripts, t.programs...)
}
