package release

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/test/mpitest"
)

// follow runs the commands of a page of the manual.
func follow(s *mpitest.Sandbox, page string) *mpitest.Job {
	s.Helper()
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(s.Read(mpitest.Repository("docs/guide", page)), -1) {
		script += block[1]
	}
	return s.Must("bash", "-ec", script)
}

func TestTheStudentsTutorial(t *testing.T) {
	s := mpitest.Course(t, mpitest.OpenMPI())
	job := follow(s, "student.md")
	if got := s.Read("2020000000.json"); got != mpitest.CourseKey(2020000000) {
		t.Errorf("%s\n%s", got, job)
	}
	s.WantText(job.Err.String(), "Task1 is 0.", "Rank 0 comes late", "Task2 is 1: dense", "blocks of code with floating-point")

	job = s.Must("gprof-mpi", "answer", "--id", "2020000048")
	job.Want(0, "2020000048 is not in the command").WantOutput(mpitest.CourseKey(2020000048))
	job = s.Try("gprof-mpi", "answer", "--id", "2020000000", "--function", "ipsum", "-o", "2020000000.json")
	job.Want(1, "Task2 has no answer: no sample fell in a function ipsum")
	s.Must("cat", "2020000000.json").WantOutput(mpitest.CourseKey(2020000000))
}

func TestTheAssistantsTutorial(t *testing.T) {
	s := mpitest.Course(t, mpitest.OpenMPI())
	s.Write("ids.txt", "\ufeffID\r\n2020000013\r\n")
	s.Must("mkdir", "submissions")
	s.Write("submissions/2020000013.json", strings.Replace(mpitest.CourseKey(2020000013), `"Task2": 2`, `"task2": "1"`, 1))
	job := follow(s, "grading.md")
	s.WantText(job.Out.String(), `2020000013    2/3  Task2 is "1", not 2`, "2020000013    5/5")
	s.WantText(s.Read("grades.csv"), "2020000013,graded,2,3,1,1,0,")
	if got, want := s.Read("own-keys/2020000013.json"),
		`{"ID": 2020000013, "Hotspot": "MPI_Allgather", "Where": "lipsum", "Kind": "B", "Calls": 24}`+"\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestMakingKeysGoesOnWhereItStopped(t *testing.T) {
	s := mpitest.Serial(t)
	s.Write("sheet.json", `{"questions": [{"field": "Ranks", "ask": "value", "query": ".job.ranks"}]}`)
	s.Write("ids.txt", "a\nfails\nhangs\nb\n")
	s.Write("run.sh", "echo $1 >> runs\ntest -e mended || case $1 in fails) echo no licence; exit 3;; hangs|b) echo >hanging; sleep 100;; esac\n"+
		human.Command(s.MPI.Launch("1", s.Build("common/ailments.c"), "none")...))
	command := []string{"gprof-mpi", "answer", "--sheet", "sheet.json", "--ids", "ids.txt", "-o", "keys"}
	batch := func(flags ...string) *mpitest.Job {
		return s.Command(append(append(command, flags...), "--", "./run.sh", "{id}")...).Begin()
	}

	job := batch()
	s.Await("the ID that hangs", func() bool { return s.Exists("hanging") })
	s.WantText(batch().End().Err.String(), "another gprof-mpi is making keys")
	_ = job.Process.Signal(syscall.SIGINT)
	job.End().Want(1, `[1/4] {"ID": "a", "Ranks": 1}`, "no key for fails: the command failed (exit status 3): no licence", "stopped at ID hangs")
	batch("--timeout", "2s").End().Want(1, "has 1 key already, and lacks 3", "longer than 2s", "no key for 3 IDs: fails, hangs, b")
	s.Write("mended", "")
	job = batch().End()
	if job.Code() != 0 || strings.Join(strings.Fields(s.Read("runs")), " ") != "a fails hangs fails hangs b fails hangs b" {
		t.Error(job, s.Read("runs"))
	}
	s.Must("env", "LC_ALL=C", "ls", "-A", "keys").WantOutput(".programs\n.sheet.json\na.json\nb.json\nfails.json\nhangs.json\n")
	s.Build("common/ailments.c", "-O1")
	s.WantText(batch().End().Err.String(), "app has changed since the keys in keys were made")

	s.WantText(s.Try("gprof-mpi", "answer", "--ids", "ids.txt", "-o", "keys", "--", "./run.sh", "{id}").Err.String(), "keys/a.json is no key to this sheet")
	if job := s.Try("gprof-mpi", "answer", "--ids", "ids.txt", "-o", "other", "--", "./nothing", "{id}"); strings.Count(job.Err.String(), "no such program") != 1 {
		t.Error(job)
	}
}

// This runs on Intel MPI too if `make test-all` has installed it.
func TestTwentyStudents(t *testing.T) {
	mpitest.NeedAccuracy(t)
	for _, m := range mpitest.All() {
		if m.Name != "openmpi" && m.Name != "intel" {
			continue
		}
		t.Run(m.Name, func(t *testing.T) {
			s := mpitest.Course(t, m)
			right := 0
			for id := 2020000000; id < 2020000000+20*7; id += 7 {
				s.Must("gprof-mpi", "run", "--", "./run.sh", fmt.Sprint(id))
				if job := s.Try("gprof-mpi", "answer", "--id", fmt.Sprint(id)); job.Out.String() == mpitest.CourseKey(id) {
					right++
				} else {
					t.Errorf("want %s%s", mpitest.CourseKey(id), job)
				}
			}
			t.Logf("%d of 20 are right", right)
		})
	}
}
