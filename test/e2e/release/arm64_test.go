package release

import (
	"context"
	"debug/elf"
	"encoding/base64"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gprof-mpi/gprof-mpi/report"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// guestInit is the first process of the virtual machine. It has nobody run /jobs, and prints what that leaves.
const guestInit = `#!/bin/busybox sh
/bin/busybox mkdir -p /busybox /proc /sys /dev /tmp /work /etc
/bin/busybox --install -s /busybox
export PATH=/release/bin:/usr/bin:/busybox
ln -sf /bin/busybox /bin/sh
mount -t proc none /proc; mount -t sysfs none /sys; mount -t devtmpfs none /dev
mkdir /dev/shm; chmod 755 /; chmod 1777 /tmp /dev/shm
hostname localhost; echo 127.0.0.1 localhost >/etc/hosts; ip link set lo up
echo nobody:x:65534:65534::/work:/bin/sh >/etc/passwd; chown 65534 /work
HOME=/work nsenter -S 65534 -G 65534 sh -ex /jobs && echo "=== $(tar -C /work -czf - . | base64) ==="
poweroff -f
`

// threads.c is left out: it hangs in about one run in four on this MPICH, with or without us.
const guestJobs = `cd /work
export UCX_TLS=self,sm HYDRA_IFACE=lo GPROF_MPI_CACHE=/tmp/cache
cp "$(gprof-mpi lib)" library.so
gprof-mpi run -o stub /programs/stub_threads
for job in 2:pt2pt 3:collectives; do
	mkdir "${job#*:}"
	(cd "${job#*:}" && gprof-mpi run -o result -- mpirun.mpich -hosts 127.0.0.1 -n "${job%:*}" "/programs/${job#*:}")
done
gprof-mpi run -o paths /programs/paths ` + mpitest.PathScenes + `
for runtime in libgomp libomp; do
	export OMP_SCHEDULE=dynamic,3 OMP_WAIT_POLICY=passive
	"/programs/$runtime" >"$runtime.alone"
	gprof-mpi run -q -o "$runtime" "/programs/$runtime" >"$runtime.profiled"
done
ulimit -Sn 512
for scene in $(cat /scenes); do
	/programs/awkward "$scene" >"$scene.alone"
	gprof-mpi run -q -o "$scene" /programs/awkward "$scene" >"$scene.profiled"
done
`

// TestReleaseOnArm64 boots an emulated arm64 machine that has MPICH, the release and no compiler.
// Its results are read here, on another kind of processor.
func TestReleaseOnArm64(t *testing.T) {
	dist := releaseFolder(t)
	kernel, system := os.Getenv("GPROF_MPI_TEST_KERNEL"), os.Getenv("GPROF_MPI_TEST_ARM64")
	if kernel == "" || system == "" {
		t.Skip("it needs QEMU and parts of Debian for arm64, which `make test-dist` installs")
	}
	s := mpitest.New(t, mpitest.MPICH())
	root := s.Path("root")
	mpitest.AsDeveloper(t, nil, "cp", "-a", system, root)
	mpitest.AsDeveloper(t, nil, "mv", unpack(s, onlyFile(t, dist, "*-linux-arm64.tar.gz")), root+"/release")
	mpitest.AsDeveloper(t, nil, "mkdir", root+"/programs")
	wantPortable(t, root+"/release/bin/gprof-mpi", elf.EM_AARCH64)

	cc := []string{"env", "GOARCH=arm64", mpitest.Repository("scripts/old-glibc-cc"), "-fno-lto"}
	s.Compile(cc, "root/programs/libstub.so", "common/stub_mpi.c", "-shared", "-fPIC")
	s.Compile(cc, "root/programs/stub_threads", "common/stub_threads.c", "-Lroot/programs", "-lstub", "-Wl,-rpath,/programs", "-ldl")
	programs := map[string]int{"pt2pt": 2, "collectives": 3}
	sources := map[string]string{"pt2pt": "common/pt2pt.c", "collectives": "common/collectives.c"}
	mpich := []string{"-Iroot/usr/include/aarch64-linux-gnu/mpich", "root/usr/lib/aarch64-linux-gnu/libmpich.so.12", "-Wl,--allow-shlib-undefined"}
	for name := range programs {
		s.Compile(cc, "root/programs/"+name, sources[name], mpich...)
	}
	s.Compile(cc, "root/programs/libsums.so", "exact/paths_library.c", append([]string{"-shared", "-fPIC"}, mpich...)...)
	s.Compile(cc, "root/programs/paths", "exact/paths.c", append([]string{"-Lroot/programs", "-lsums", "-Wl,-rpath,/programs"}, mpich...)...)
	// The entries of both OpenMP runtimes are wrapped in assembly.
	glibc := mpitest.Repository(".cache/glibc/arm64")
	runtimes := map[string][]string{
		"libgomp": append(slices.Clone(cc), "-fopenmp"),
		"libomp": {"clang", "--target=aarch64-linux-gnu", "--sysroot=" + glibc, "--gcc-toolchain=/usr", "-Xclang", "-fopenmp",
			"-Wl,--no-as-needed", "root/usr/lib/aarch64-linux-gnu/libomp.so.5"},
	}
	for name, compiler := range runtimes {
		s.Compile(compiler, "root/programs/"+name, "exact/constructs.c", mpich...)
	}
	s.BuildAwkward(cc, "root/programs/awkward", "-DSERIAL")
	// How a signal's frame is moved depends on the processor.
	scenes := []string{"coroutine_above_data", "full_signal_stack", "recover_from_overflows", "nested_handlers",
		"disarming_signal_stack", "large_handler_without_signal_stack", "signal_stack_by_system_call", "own_timers",
		"fortified_longjmp", "signals_together", "handler_switches_context", "handler_changes_thread"}
	s.Write("root/scenes", strings.Join(scenes, " "))
	s.Write("root/init", guestInit)
	s.Write("root/jobs", guestJobs)
	mpitest.AsDeveloper(t, nil, "env", "-C", root, "sh", "-c", "find . | cpio -o -H newc -R 0:0 >../initrd")

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	out, err := exec.CommandContext(ctx, "qemu-system-aarch64", "-M", "virt", "-cpu", "neoverse-n1", "-smp", "2", "-m", "2048",
		"-nographic", "-nic", "none", "-no-reboot", "-kernel", kernel, "-initrd", s.Path("initrd"),
		"-append", "console=ttyAMA0 quiet panic=-1").CombinedOutput()
	parts := strings.Split(string(out), "=== ")
	t.Log(parts[0])
	if err != nil || len(parts) != 2 {
		t.Fatalf("the guest has failed: %v", err)
	}
	text, _, _ := strings.Cut(parts[1], " ===")
	left, err := base64.StdEncoding.DecodeString(text)
	s.Check(err)
	s.Write("left.tar.gz", string(left))
	s.Must("tar", "-xzf", "left.tar.gz")

	wantGlibcFloor(t, s.Path("library.so"))
	s.WantStubThreads(s.Report("stub"))
	s.WantPaths(s.Report("paths"))
	wantSameOutput := func(job string) {
		if alone, profiled := s.Read(job+".alone"), s.Read(job+".profiled"); alone != profiled {
			t.Errorf("%s without:\n%s\nwith:\n%s", job, alone, profiled)
		}
	}
	for _, scene := range scenes {
		wantSameOutput(scene)
		s.Hotspot(s.Report(scene), "spin")
	}
	for name := range runtimes {
		wantSameOutput(name)
		s.WantConstructs(s.Report(name), s.Read(name+".alone"), true)
	}
	for name, ranks := range programs {
		s.Must("sh", "-c", "cp "+name+"/expected.* .")
		r := s.Completed(ranks, name+"/result")
		s.WantTallies(r)
		// Emulation makes the loader, which runs before any sample, a large part of these short jobs.
		r.Notes = slices.DeleteFunc(r.Notes, func(n report.Note) bool { return n.Kind == "unsampled-time" })
		s.WantNotes(r)
		if r.Hosts[0].Architecture != "arm64" {
			t.Errorf("%s ran on %+v", name, r.Hosts[0])
		}
	}
}
