package release

import (
	"archive/zip"
	"debug/elf"
	"debug/macho"
	"debug/pe"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// needCheckout skips a test that builds gprof-mpi in a way of its own.
func needCheckout(t *testing.T) {
	t.Helper()
	if mpitest.Race {
		t.Skip("what it builds has no race detector, so `make test` covers it")
	}
	if _, err := os.Stat(mpitest.Repository(".git")); err != nil {
		t.Skip("it needs a git checkout")
	}
}

// releaseFolder returns what `make dist` has built, for the tests of other systems.
func releaseFolder(t *testing.T) string {
	t.Helper()
	dir := os.Getenv("GPROF_MPI_TEST_DIST")
	if dir == "" {
		t.Skip("it needs the builds for every system, and runs with `make test-dist`")
	}
	return dir
}

func onlyFile(t *testing.T, dir, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(paths) != 1 {
		t.Fatalf("want one %s in %s, not %q", pattern, dir, paths)
	}
	return paths[0]
}

// unpack has the user unpack an archive, and returns the folder that it makes.
func unpack(s *mpitest.Sandbox, archive string) string {
	s.Helper()
	s.Write("archive.tar.gz", s.Read(archive))
	s.Must("tar", "-xzf", "archive.tar.gz")
	return s.Path(strings.TrimSuffix(filepath.Base(archive), ".tar.gz"))
}

// use makes the gprof-mpi below prefix the only one, with the default cache, which is empty.
func use(s *mpitest.Sandbox, prefix, path string) {
	s.Executable = prefix + "/bin/gprof-mpi"
	s.Env = append(s.Env, "PATH="+prefix+"/bin:"+path, "GPROF_MPI_CACHE=")
}

// pathWithoutCompiler returns a folder with every command of /usr/bin but the compilers. MPI's wrappers stay.
func pathWithoutCompiler(s *mpitest.Sandbox) string {
	s.Must("mkdir", "commands")
	compiler := regexp.MustCompile(`^(cc|c89|c99|c\+\+|as|ld)$|gcc|g\+\+|clang`)
	commands, _ := filepath.Glob("/usr/bin/*")
	for _, command := range commands {
		if name := filepath.Base(command); !compiler.MatchString(name) {
			s.Check(os.Symlink(command, s.Path("commands/"+name)))
		}
	}
	return s.Path("commands")
}

// wantExactProfile profiles ./app, which is built from pt2pt.c, and returns what `run` said.
func wantExactProfile(s *mpitest.Sandbox, version string) string {
	s.Helper()
	s.WantText(s.Output("version"), "gprof-mpi "+version+" ")
	said := s.Must("gprof-mpi", "run", "-o", "result", "-n", "2", "--", "./app").Err.String()
	r := s.Completed(2, "result")
	s.WantTallies(r)
	s.WantNotes(r)
	return said
}

// wantPortable requires an executable that needs no library.
func wantPortable(t *testing.T, path string, machine elf.Machine) {
	t.Helper()
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if f.Machine != machine || slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Errorf("%s is for %v, or is not static", path, f.Machine)
	}
}

// wantGlibcFloor requires a library to need glibc alone, in any version. It is linked against 2.17.
func wantGlibcFloor(t *testing.T, path string) {
	t.Helper()
	f, err := elf.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if needs, _ := f.DynValue(elf.DT_VERNEED); len(needs) > 0 {
		t.Errorf("%s asks for versions of glibc", path)
	}
	libraries, _ := f.ImportedLibraries()
	for _, name := range libraries {
		if !regexp.MustCompile(`^(lib(c|dl|pthread|rt)\.so|ld-linux)`).MatchString(name) {
			t.Errorf("the library needs %s", name)
		}
	}
}

func TestRelease(t *testing.T) {
	needCheckout(t)
	t.Parallel()
	mpitest.OldGlibc(t) // a release is linked against it
	const release = "v1.2.3-rc1"
	dist := t.TempDir()
	mpitest.AsDeveloper(t, []string{"VERSION=" + release, "GOFLAGS=-trimpath=false"}, "scripts/dist", dist, "linux/"+runtime.GOARCH)
	archive := filepath.Join(dist, "gprof-mpi-1.2.3-rc1-linux-"+runtime.GOARCH+".tar.gz")

	t.Run("archive", func(t *testing.T) {
		s := mpitest.New(t, mpitest.MPICH())
		s.Build("common/pt2pt.c")
		prefix := unpack(s, archive)
		use(s, prefix, pathWithoutCompiler(s))
		if said := wantExactProfile(s, release); strings.Contains(said, "compiling") {
			t.Error(said)
		}
		wantPortable(t, s.Executable, map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}[runtime.GOARCH])
		wantGlibcFloor(t, s.Library())
		s.WantIgnoredSignalsKept()
		s.WantText(s.Read(prefix+"/share/man/man1/gprof-mpi-run.1"), `\fB\-\-sample\-rate\fR \fIHZ\fR`, release)
		s.WantText(s.Read(prefix+"/share/doc/gprof-mpi/third-party-licences.txt"), "==== github.com/spf13/cobra", "Apache License")
		s.WantText(s.Must("bash", "-c", ". "+prefix+"/share/bash-completion/completions/gprof-mpi; complete -p gprof-mpi").Out.String(), "-F")

		s.WantText(s.Output("doctor"), "none is needed", "has no C compiler")
		s.WantText(s.Try("gprof-mpi", "demo").Err.String(), "install its headers and its C compiler")
		s.WantText(s.Try("env", "GPROF_MPI_CC=absent-cc", "gprof-mpi", "lib").Err.String(), "absent-cc, which is not there")

		whole := s.Read(s.Library())
		s.Must("truncate", "-s", "5000", s.Library())
		if s.Read(s.Library()) != whole {
			t.Error("a damaged library is not replaced")
		}
	})

	t.Run("deb", func(t *testing.T) {
		s := mpitest.New(t, mpitest.OpenMPI())
		s.Build("common/pt2pt.c")
		s.Write("package.deb", s.Read(filepath.Join(dist, "gprof-mpi_1.2.3~rc1_"+runtime.GOARCH+".deb")))
		// The private root knows of one package, on which ours depends.
		s.Must("sh", "-c", "mkdir -p root/var/lib/dpkg/info && cd root/var/lib/dpkg && touch info/libc6.list && "+
			`printf 'Package: libc6\nStatus: install ok installed\nVersion: 2.17-1\nArchitecture: %s\n' "$0" >status`, runtime.GOARCH)
		dpkg := []string{"dpkg", "--root", s.Path("root"), "--log", s.Path("log"), "--force-not-root,bad-path", "--path-include", "*"}
		s.Must(append(dpkg, "--install", "package.deb")...)
		s.Must(append(dpkg, "--verify", "gprof-mpi")...).WantOutput("")
		use(s, s.Path("root/usr"), pathWithoutCompiler(s))
		wantExactProfile(s, release)
		s.WantText(s.Must("zcat", "root/usr/share/man/man1/gprof-mpi-answer.1.gz").Out.String(), "KEY_DIR/<ID>.json")
		s.Must("test", "-s", "root/usr/share/zsh/vendor-completions/_gprof-mpi")
		s.Must(append(dpkg, "--purge", "gprof-mpi")...)
		s.Must("test", "!", "-e", "root/usr")
	})

	t.Run("on glibc 2.17", func(t *testing.T) {
		s := mpitest.New(t, mpitest.MPICH())
		use(s, unpack(s, archive), pathWithoutCompiler(s))
		s.WantProfileOnOldGlibc()
	})

	t.Run("checksums", func(t *testing.T) {
		if out := mpitest.AsDeveloper(t, nil, "env", "-C", dist, "LC_ALL=C", "sha256sum", "-c", "SHA256SUMS"); strings.Count(out, ": OK") != 2 {
			t.Error(out)
		}
	})
}

func TestGoInstallFromGit(t *testing.T) {
	needCheckout(t)
	t.Parallel()
	const module, release = "github.com/gprof-mpi/gprof-mpi", "v0.999.0"
	s := mpitest.New(t, mpitest.MPICH())
	s.Build("common/pt2pt.c")
	// The working tree, committed to a repository of its own.
	work := t.TempDir()
	repository := filepath.Join(work, "repository")
	private := []string{"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=file"}
	mpitest.AsDeveloper(t, private, "git", "init", "-q", "--bare", repository)
	for _, args := range []string{"add -A", "-c user.name=test -c user.email=test@example.org commit -q -m test", "tag " + release} {
		mpitest.AsDeveloper(t, append(private, "GIT_DIR="+repository, "GIT_WORK_TREE="+mpitest.Repository()), append([]string{"git"}, strings.Fields(args)...)...)
	}
	// Dependencies come from this machine's module cache, and nothing enters that.
	mpitest.AsDeveloper(t, nil, "go", "mod", "download")
	mpitest.AsDeveloper(t, append(private,
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url.file://"+repository+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		"GOPROXY=file://"+mpitest.AsDeveloper(t, nil, "go", "env", "GOMODCACHE")+"/cache/download", "GONOPROXY="+module, "GOSUMDB=off",
		"GOMODCACHE="+filepath.Join(work, "modules"), "GOFLAGS=-modcacherw", "GOBIN="+s.Path("go/bin"), "GOTOOLCHAIN=local",
	), "env", "-C", work, mpitest.AsDeveloper(t, nil, "go", "env", "GOROOT")+"/bin/go", "install", module+"/cmd/gprof-mpi@latest")
	use(s, s.Path("go"), "/usr/bin:/bin")
	s.WantText(wantExactProfile(s, release), "compiling the profiling library")
}

// TestReaderBuild runs the code of the macOS and Windows builds, compiled for this machine.
func TestReaderBuild(t *testing.T) {
	needCheckout(t)
	t.Parallel()
	s := mpitest.New(t, mpitest.MPICH())
	mpitest.AsDeveloper(t, nil, "go", "build", "-tags", "reader", "-ldflags=-s", "-o", s.Path("reader/bin/gprof-mpi"), "./cmd/gprof-mpi")
	use(s, s.Path("reader"), "/usr/bin:/bin")
	mpitest.AsDeveloper(t, nil, "cp", "-R", "testdata/released/1", s.Path("result"))

	s.Completed(4, "result")
	s.WantText(s.Output("diff", "result", "result", "--format", "json"), `"significant": false`)
	s.Must("mkdir", "keys", "class")
	s.Write("keys/7.json", `{"ID": 7, "Task0": "MPI_Allreduce", "Task1": 2, "Task2": 1}`)
	s.Must("gprof-mpi", "answer", "result", "--id", "7", "-o", "class/7.json")
	s.WantText(s.Output("grade", "--key", "keys", "--format", "csv", "class"), "7,graded,3,3,")
	for _, command := range []string{"run -n 4 -- ./app", "fetch -- ssh n1", "demo", "doctor", "lib", "answer --ids ids -o keys -- ./app {id}"} {
		s.Try(strings.Fields("gprof-mpi "+command)...).Want(1, "needs the Linux build")
	}
}

func TestBuildsForOtherSystems(t *testing.T) {
	dist := releaseFolder(t)
	if out := mpitest.AsDeveloper(t, nil, "env", "-C", dist, "LC_ALL=C", "sha256sum", "-c", "SHA256SUMS"); strings.Count(out, ": OK") != 3*2+2 {
		t.Errorf("want an archive for each of 3 systems and 2 processors, and 2 packages:\n%s", out)
	}
	s := mpitest.New(t, mpitest.MPICH())
	for arch, want := range map[string]macho.Cpu{"amd64": macho.CpuAmd64, "arm64": macho.CpuArm64} {
		f, err := macho.Open(unpack(s, onlyFile(t, dist, "*-darwin-"+arch+".tar.gz")) + "/bin/gprof-mpi")
		if err != nil || f.Cpu != want {
			t.Fatalf("the build for macOS on %s is none: %v", arch, err)
		}
		f.Close()
	}
	for arch, want := range map[string]uint16{"amd64": pe.IMAGE_FILE_MACHINE_AMD64, "arm64": pe.IMAGE_FILE_MACHINE_ARM64} {
		path := onlyFile(t, dist, "*-windows-"+arch+".zip")
		archive, err := zip.OpenReader(path)
		s.Check(err)
		defer archive.Close()
		data, err := fs.ReadFile(archive, fmt.Sprint(strings.TrimSuffix(filepath.Base(path), ".zip"), "/bin/gprof-mpi.exe"))
		s.Check(err)
		if f, err := pe.NewFile(strings.NewReader(string(data))); err != nil || f.Machine != want {
			t.Errorf("the build for Windows on %s is none: %v", arch, err)
		}
	}
}
