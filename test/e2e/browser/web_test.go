package browser

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/test/browser"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

func TestInChromium(t *testing.T) {
	chromium, err := browser.Start()
	if errors.Is(err, exec.ErrNotFound) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	defer chromium.Close()
	for _, c := range []struct {
		name string
		test func(*mpitest.Sandbox, *browser.Browser)
	}{
		{"LAMMPS", browseLAMMPS}, {"one rank", browseOneRank}, {"aborted", browseAborted}, {"hostile names", browseHostileNames},
		{"regions", browseRegions}, {"threads and sizes", browseThreads}, {"communicators", browseCommunicators},
		{"pooled ranks", browsePooledRanks}, {"keyboard", browseByKeyboard},
		{"rare data", browseRareData}, {"diff", browseDiff}, {"view", browseServed},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(mpitest.New(t, mpitest.OpenMPI()), chromium) })
	}
	t.Run("GPU", func(t *testing.T) { browseGPU(mpitest.SimulateGPU(t, 13), chromium) })
	t.Run("student", func(t *testing.T) { browseAsStudent(mpitest.Course(t, mpitest.OpenMPI()), chromium) })
}

func browseAsStudent(s *mpitest.Sandbox, chromium *browser.Browser) {
	const id = 2020000003
	s.Must("gprof-mpi", "run", "--", "./run.sh", strconv.Itoa(id))
	t := browse(s, chromium, "report")

	t.click(".tabs a", "MPI")
	hotspot := t.column("functions", "name")[0]

	t.click(".tabs a", "Ranks")
	t.click("[data-table=ranks] th a", "In MPI")
	t.click("[data-table=ranks] th a", "In MPI")
	rank, marked := strings.CutSuffix(t.column("ranks", "rank")[0], "▲ culprit")
	if !marked {
		s.Errorf("the rank with the least time in MPI is not marked: %q", t.column("ranks", "rank"))
	}

	// It does 15 times the work of the others in lipsum.
	t.click("[data-table=ranks] a", "compare")
	t.want(t.text("#filter-count"), "1 of 8 ranks")
	t.click(".switcher a", "Bottom-up")
	s.WantText(t.cell("bottom-up", "lipsum", "change"), "+")

	t.click(".tabs a", "Kernels")
	t.click("#kernels a", "lipsum")
	kind := map[string]int{"floating-point": 1, "integer": 2}[t.cell("kernels", "lipsum", "arithmetic")]
	t.want(fmt.Sprintf(`{"ID": %d, "Task0": %q, "Task1": %s, "Task2": %d}`+"\n", id, hotspot, rank, kind), mpitest.CourseKey(id))
	s.WantText(t.text(".kernel"), "Evidence", "floating-point arithmetic")
	t.tour()
}

func browseLAMMPS(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Write("in.melt", s.Read(mpitest.MeltInput))
	s.Must("gprof-mpi", "run", "-n", "2", "--", "lmp", "-in", "in.melt", "-log", "none")
	t := browse(s, chromium, "report")
	s.WantText(t.tour(), "LAMMPS_NS::PairLJCut::compute", "LAMMPS_NS::CommBrick::forward_comm", "MPI_COMM_WORLD", "Sender's rank", "Compile with -g")

	// The counts are those of TestLAMMPS. Each rank sends half of the messages.
	t.open("view=mpi")
	t.want(t.cell("functions", "MPI_Send", "calls"), "2,034")
	t.want(t.cell("functions", "MPI_Irecv", "received"), t.cell("functions", "MPI_Send", "sent"))
	t.click("#functions a", "MPI_Send")
	t.click(".tabs a", "Ranks")
	t.click("[data-table=ranks] button", "hide")
	t.click(".tabs a", "MPI")
	t.want(t.value("location.hash"), "#function=MPI_Send&ranks=!0&view=mpi")
	t.want(fmt.Sprint(t.column("functions", "calls")), "[1,017]")
	t.open("view=mpi&function=MPI_Send&ranks=!0&tab=traffic")
	t.want(fmt.Sprint(t.column("traffic", "from"), t.column("traffic", "to"), t.column("traffic", "messages")), "[1] [0] [1,017]")
}

func browseOneRank(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Must(s.Profiling(1, s.Build("common/phases.c"))...)
	t := browse(s, chromium, "report")
	s.WantText(t.tour(), "before_init", "phases.c:", "No point-to-point message was recorded.")
	t.want(t.text("#filter-count"), "1 rank")

	t.open("ranks=1&host=elsewhere")
	s.WantText(t.text(".problem"), "There is no rank 1: the job has only rank 0.", `This report has no host "elsewhere".`)
	t.open("ranks=!0")
	s.WantText(t.text("main"), "No recorded rank passes this filter.")

	s.Must("gprof-mpi", "run", "-o", "unsampled", "--no-sample", "--", "./app")
	t = browse(s, chromium, "report", "unsampled")
	s.WantText(t.tour(), "This run was not sampled.")
	t.click(".tabs a", "MPI")
	t.click("#sites [data-column=caller] a", "")
	t.click(".tabs a", "Ranks")
	t.want(t.column("ranks", "function")[0], "n/a")
}

func browseAborted(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Try(s.Profiling(2, s.Build("common/endings.c"), "abort")...)
	t := browse(s, chromium, "report")
	s.WantText(t.tour(), "Never returned from", "A call had not returned on rank 0")
	t.want(t.text("header .badge"), "aborted")
	t.click(".tabs a", "MPI")
	s.WantText(t.text("#notes"), "Rank 1 called MPI_Abort with code 7.")
	t.want(t.cell("functions", "MPI_Allreduce", "calls")+" "+t.cell("functions", "MPI_Allreduce", "sent"), "200 1.60 kB")
	t.want(t.cell("functions", "MPI_Recv", "calls")+" "+t.cell("functions", "MPI_Recv", "each"), "0 n/a")
}

func browseHostileNames(s *mpitest.Sandbox, chromium *browser.Browser) {
	const function, region = "</script><img src=//attack.invalid onerror=alert(1)>", `<b>&view=run#%\x1b[2J`
	const intruders = "img, iframe, [onload], [onerror], b:not(.term b)"
	// No compiler takes such a name, so it is written over one of its length.
	placeholder := strings.Repeat("Z", len(function))
	app := s.Build("browser/hostile.c", "-Dmarked_up="+placeholder)
	s.Write(app, strings.ReplaceAll(s.Read(app), placeholder, function))
	s.Must(s.Profiling(2, app, "</title></noscript><script>alert(4)</script>")...)
	t := browse(s, chromium, "report")
	s.WantText(t.tour(), function, region, "__proto__", `'"><b>.c:`, `<!--<iframe src=javascript:alert(3)>\u202e`, "<script>alert(4)</script>")

	// They survive the URL, too.
	t.click(".tabs a", "Overview")
	t.click("#regions a", region)
	t.click("#top-code a", function)
	t.open(strings.TrimPrefix(t.value("location.hash"), "#"))
	t.want(t.value(first("#filter-function")+".value")+t.text("#filter-region :checked")+t.text(".problem"), function+region)
	if frames := t.texts(".frame"); !slices.Contains(frames, function) || slices.Contains(frames, "__proto__") {
		s.Errorf("the frames are %q", frames)
	}
	t.want(t.value(fmt.Sprintf("document.querySelectorAll(%q).length + ' ' + document.scripts.length", intruders)), "0 2")

	s.Must("cp", "-r", "result", "<img src=x onerror=alert(5)>")
	t = browse(s, chromium, "diff", "result", "<img src=x onerror=alert(5)>")
	s.WantText(t.tour(), function, "B: <img src=x onerror=alert(5)>")
}

func browseRegions(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Must(s.Profiling(2, s.Build("common/regions.c"), "named")...)
	t := browse(s, chromium, "report")
	t.click(".tabs a", "MPI")
	for region, barriers := range map[string]int{"all": 1 + 2*3 + 8 + 16, "outer": 2 * 3, "inner": 2*2 + 8} {
		t.choose("#filter-region", region)
		t.want(t.cell("functions", "MPI_Barrier", "calls"), strconv.Itoa(2*barriers))
	}
	t.choose("#filter-region", "outer")
	if text := t.tour(); !strings.Contains(text, "The filter by region does not apply here.") {
		s.Error("the timeline does not say that it is of the whole run")
	}
	t.click(".tabs a", "Code")
	outer := t.texts(".frame")
	t.choose("#filter-region", "inner")
	if inner := t.texts(".frame"); slices.Contains(outer, "solve") || !slices.Contains(inner, "solve") {
		s.Errorf("solve runs in inner only, but outer has %q and inner %q", outer, inner)
	}
}

func browseThreads(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Must(s.Profiling(2, s.Build("common/pingpong.c"), "thread", "3", "0")...)
	t := browse(s, chromium, "report")
	t.open("view=mpi&tab=sizes&of=MPI_Send")
	t.choose("#filter-thread", "thread 1")
	t.want(fmt.Sprint(t.column("sizes", "calls")), fmt.Sprint(slices.Repeat([]int{2 * 3}, 21)))
	t.want(t.column("sizes", "size")[10]+" "+t.column("sizes", "sent")[10], "1 KiB to <2 KiB 6.14 kB")
	t.choose("#filter-thread", "main")
	s.WantText(t.text("main"), "No call here moves data.")
}

func browseCommunicators(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.Must(s.Profiling(4, s.Build("common/communicators.c"))...)
	t := browse(s, chromium, "report")
	t.open("view=mpi&tab=communicators")
	t.click("#communicators a", "odd")
	t.want(t.text(".members > span"), "0 → 3\n1 → 1")
	t.click("#communicator a", "Filter by them")
	t.want(t.value(first("#filter-ranks")+".value"), "1,3")
	if names := t.column("communicators", "name"); slices.Contains(names, "even") || !slices.Contains(names, "inter") {
		s.Errorf("ranks 1 and 3 are in %q", names)
	}
}

// With "late", each rank launches spin 5 times: for 100 ms on rank 1, and for a hundredth of that on rank 0.
func browseGPU(s *mpitest.Sandbox, chromium *browser.Browser) {
	s.BuildSAXPY()
	s.ProfileWith("SIMULATED_GPUS=2", 2, "./app", "rounds", "5", "1")
	s.Must("mv", "result", "copying")
	t := browse(s, chromium, "report", "copying")
	t.open("view=gpu&ranks=0")
	t.want(t.cell("gpu-copies", "Device to host", "bytes")+" "+t.cell("gpu-copies", "Device to host", "rate"), "21.0 MB 8.00 GB/s")

	s.ProfileWith("SIMULATED_GPUS=2", 2, "./app", "late", "1", "100")
	t = browse(s, chromium, "report", "result")
	s.WantText(t.tour(), "GPU busy", " is waiting for the GPU.")
	t.click(".tabs a", "GPU")
	t.want(t.cell("gpu-kernels", "spin", "calls")+" "+t.cell("gpu-kernels", "spin", "seconds"), "10 505 ms")
	t.want(fmt.Sprint(t.column("gpu-ranks", "kernels")), "[5.00 ms 500 ms]")
	t.click("#gpu-devices a", "rank 1")
	t.want(t.cell("gpu-kernels", "spin", "each")+" "+t.column("gpu-ranks", "device")[0], "100 ms Simulated B (0000:02:00.0)")

	t = browse(s, chromium, "diff", "copying", "result")
	t.click(".tabs a", "GPU")
	t.want(t.cell("gpu", "spin", "seconds-b"), "505 ms")
}
