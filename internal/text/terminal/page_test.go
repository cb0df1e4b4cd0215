package terminal

import (
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// By Unicode's tables, 求 and 解 take two columns, the accent U+0301 none, and α one outside East Asian locales.
func TestWideAndCombiningCharactersLineUp(t *testing.T) {
	runewidth.DefaultCondition.EastAsianWidth = true // as under LANG=ja_JP.UTF-8
	p := Page{Fit: true}
	p.Table([]string{"<name", "n"}, [][]string{{"求解求", "1"}, {"e\u0301α", "2"}})
	p.Item(Normal, "求: ", strings.Repeat("解", 40)+" "+strings.Repeat("求", 38))
	for _, c := range [][2]string{
		{p.String(), "name    n\n求解求  1\ne\u0301α      2\n求: " + strings.Repeat("解", 38) + "\n    解解\n    " + strings.Repeat("求", 38) + "\n"},
		{human.Clip("求解求解", 6), "求..."},
		{human.Shorten("求解求解求解", 10), "求...求解"},
		{human.Shorten(strings.Repeat("e\u0301", 7), 6), "e\u0301e\u0301...e\u0301"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}

func TestShortenedNamesStillDiffer(t *testing.T) {
	p, long := Page{Columns: 40}, strings.Repeat("Detail", 9)
	p.Table([]string{"<name", "n"}, [][]string{{"sweep<" + long + ", float>", "1"}, {"sweep<" + long + ", double>", "2"}, {"other<" + long + ">", "3"}})
	if got := strings.Join(strings.Fields(p.String()), " "); got != "name n sweep<> [float] 1 sweep<> [double] 2 other<> 3" {
		t.Error(got)
	}
}

func TestThreeShortenedNamesDiffer(t *testing.T) {
	p, long := Page{Columns: 40}, "f<"+strings.Repeat("Detail", 9)
	p.Table([]string{"<name"}, [][]string{{long + ", B, x>"}, {long + ", A, x>"}, {long + ", A, x*>"}})
	if got := strings.Join(strings.Fields(p.String()), " "); got != "name f<> [B] f<> [A x] f<> [A x*]" {
		t.Error(got)
	}
}

func TestATableFitsEveryWidthThatLeavesTenColumnsForNames(t *testing.T) {
	for columns := 13; columns < 30; columns++ {
		p := Page{Columns: columns}
		p.Table([]string{"n", "<name"}, [][]string{{"1", " update_east_halo"}, {"2", " update_west_halo"}})
		for line := range strings.Lines(p.String()) {
			if len(line)-1 > p.Width() {
				t.Errorf("%d: %q", columns, line)
			}
		}
	}
}
