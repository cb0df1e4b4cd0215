package cluster

import (
	"archive/tar"
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gprof-mpi/gprof-mpi/internal/result"
)

func recordsOf(data []byte) [][]byte {
	var out bytes.Buffer
	s := newSender(&out)
	_, _ = s.Write(data)
	s.Close()
	return slices.Collect(bytes.Lines(out.Bytes()))
}

// received returns the streams in a launcher's output.
func received(t *testing.T, output []byte) (streams []string, problem error) {
	box := &inbox{dir: t.TempDir(), heard: func() {}, streams: map[string]*stream{}, whole: func(stream io.Reader, _ []byte) error {
		data, err := io.ReadAll(stream)
		streams = append(streams, string(data))
		return err
	}}
	box.read(bytes.NewReader(output))
	problem = box.close()
	if left, _ := os.ReadDir(box.dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return streams, problem
}

func TestStreamsSurviveALaunchersMixing(t *testing.T) {
	lots, noise := rand.New(rand.NewPCG(1, 2)), rand.NewChaCha8([32]byte{})
	var want []string
	var hosts [][][]byte
	for _, size := range []int{0, 1, recordData - 1, recordData, recordData + 1, 100_000} {
		data := make([]byte, size)
		_, _ = noise.Read(data)
		want, hosts = append(want, string(data)), append(hosts, recordsOf(data))
	}
	var output []byte
	for len(hosts) > 0 {
		i := lots.IntN(len(hosts))
		if len(hosts[i][0]) != recordSize {
			t.Fatalf("%q", hosts[i][0])
		}
		output = slices.Concat(output, []byte([]string{"", "[1,3]<stderr>:", "Welcome to n7\n"}[lots.IntN(3)]), hosts[i][0])
		if hosts[i] = hosts[i][1:]; len(hosts[i]) == 0 {
			hosts = slices.Delete(hosts, i, i+1)
		}
	}
	got, problem := received(t, output)
	slices.Sort(want)
	if slices.Sort(got); problem != nil || !slices.Equal(got, want) {
		t.Errorf("%d streams, %v", len(got), problem)
	}
}

func TestADamagedStreamIsNotTaken(t *testing.T) {
	records := recordsOf(bytes.Repeat([]byte("0123456"), 200))
	for want, damaged := range map[string][][]byte{"garbled": records[1:], "cut short": records[:len(records)-1]} {
		if got, problem := received(t, slices.Concat(damaged...)); got != nil || problem == nil || !strings.Contains(problem.Error(), want) {
			t.Errorf("%s: %d streams, %v", want, len(got), problem)
		}
	}
}

func TestAHostCanSendOnlyAResultsFiles(t *testing.T) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	for _, name := range []string{"reply", "../node-a-b.gmp", "/node-a-b.gmp", "node-a/../../-b.gmp", ".bashrc", "launch-1.gmp", "node-a-b.gmp"} {
		_ = archive.WriteHeader(&tar.Header{Name: name, Size: 1})
		_, _ = archive.Write([]byte{0xa0}) // an empty map
	}
	archive.Close()
	var kept []string
	_, err := unpack(&out, func(name string, _ []byte) error { kept = append(kept, name); return nil })
	if err != nil || !slices.Equal(kept, []string{"node-a-b.gmp"}) {
		t.Error(kept, err)
	}
}

func TestAHostRemovesOnlyWhatHasArrived(t *testing.T) {
	const tag = "0123456789ab"
	host, _ := os.Hostname()
	q := request{Do: doSend, Dir: t.TempDir(), Tags: []string{tag}, Marker: ".fetch-1"}
	ours, others := filepath.Join(q.Dir, "node-"+result.NewName(host, tag)+".gmp"), filepath.Join(q.Dir, "node-"+result.NewName(host, "")+".gmp")
	write := func(path, text string) {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	serve := func(do string) [sumPrefix]byte {
		var out bytes.Buffer
		if q.Do = do; Serve(q.token(), &out) != nil {
			t.Fatal(q)
		}
		last, _ := parseRecord(out.Bytes()[out.Len()-recordSize:])
		return [sumPrefix]byte(last.data)
	}
	wantFiles := func(n int) {
		t.Helper()
		if serve(doClean); len(result.Files(q.Dir)) != n {
			t.Errorf("want %d files: %v", n, result.Files(q.Dir))
		}
	}
	write(others, "of another launch")
	write(ours, "early")
	q.Arrived = append(q.Arrived, serve(doSend))
	write(ours, "later")
	wantFiles(2)
	q.Arrived = append(q.Arrived, serve(doSend))
	write(filepath.Join(q.Dir, q.Marker), "the folder is the asker's own")
	wantFiles(2)
	q.Marker = ".fetch-2"
	wantFiles(1)
}

func TestWordsStayWordsInAShell(t *testing.T) {
	words := []string{"", "a b", "it's", `$(echo x) "\`, "\n*", "\xff"}
	out, err := exec.Command("sh", "-c", `printf '%s\0' `+quoted(words...)).Output()
	if err != nil || string(out) != strings.Join(words, "\x00")+"\x00" {
		t.Errorf("%q, %v", out, err)
	}
}

func FuzzAnswer(f *testing.F) {
	var archive bytes.Buffer
	_ = pack(&archive, reply{Host: "n1"}, nil)
	f.Add(archive.Bytes())
	f.Add(slices.Concat(recordsOf(archive.Bytes())...))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = received(t, data)
		_, _ = unpack(bytes.NewReader(data), func(name string, _ []byte) error {
			if !filepath.IsLocal(name) || filepath.Base(name) != name {
				t.Errorf("%q", name)
			}
			return nil
		})
		if got, problem := received(t, slices.Concat(recordsOf(data)...)); problem != nil || !slices.Equal(got, []string{string(data)}) {
			t.Error(problem)
		}
	})
}

func FuzzRequest(f *testing.F) {
	f.Add(request{Do: doSend, Dir: "/a\xff", Tags: []string{"b"}}.token())
	f.Fuzz(func(t *testing.T, token string) {
		if q, err := parseRequest(token); err == nil {
			if again, err := parseRequest(q.token()); err != nil || again.token() != q.token() || !filepath.IsAbs(q.Dir) {
				t.Error(q, again, err)
			}
		}
	})
}
