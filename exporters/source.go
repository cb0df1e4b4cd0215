package exporters

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/internal/text/terminal"
)

// Source writes a function's source with the time of each line.
func Source(w io.Writer, r *analyze.Report, listing *analyze.Listing, o Options) error {
	p := newPage(o, fullReport)
	p.Paragraph(bold, fmt.Sprintf("%s takes %s, summed over ranks and threads.", listing.Function, human.Seconds(listing.Total())))
	for _, file := range listing.Files {
		p.Gap()
		p.Line(bold, file.Path)
		text, remark := readSource(file.Path, r.Job.StartedAt)
		if remark != "" {
			p.Paragraph(warn, remark)
		}
		p.sourceLines(file, text, listing.Total())
	}
	p.Gap()
	if unplaced := listing.Unplaced.Total(); unplaced > 0 {
		p.Paragraph(normal, fmt.Sprintf("The line of %s is not known.", human.Seconds(unplaced)))
	}
	p.Paragraph(faint, "A line's total includes what it calls. "+timesRemark(r)+" An optimiser can move time to a neighbouring line.")
	return p.Print(w)
}

// readSource returns the lines of a file, or of one with its name in the current folder, and what a reader should know of them.
func readSource(path string, run time.Time) (lines []string, remark string) {
	const largest = 64 << 20
	info, err := os.Stat(path)
	if local, localErr := os.Stat(filepath.Base(path)); err != nil && localErr == nil {
		path, info, err = filepath.Base(path), local, nil
		remark = fmt.Sprintf("That file is not here, so this is the %s of the current folder. ", path)
	}
	var data []byte
	if err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		err = errors.New("it is no file of source")
	} else if err == nil {
		data, err = os.ReadFile(path)
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	if err != nil {
		return nil, fmt.Sprintf("The file cannot be read (%v). To see its text, run this command in a folder that has it.", err)
	}
	if info.ModTime().After(run) {
		remark += "The file is newer than the run, so its lines may have moved."
	}
	return strings.Split(strings.TrimSuffix(strings.TrimPrefix(string(data), "\ufeff"), "\n"), "\n"), remark
}

// shownLines returns the lines with time, the function's first, and those near them.
func shownLines(file analyze.ListedFile, length int) []int {
	const around = 3
	shown := map[int]bool{}
	for _, line := range append(slices.Collect(maps.Keys(file.Lines)), file.FirstLine) {
		for near := max(line-around, 1); line > 0 && near <= min(line+around, length); near++ {
			shown[near] = shown[near] || near >= file.FirstLine
		}
	}
	for line := range file.Lines {
		shown[line] = true
	}
	maps.DeleteFunc(shown, func(_ int, wanted bool) bool { return !wanted })
	return slices.Sorted(maps.Keys(shown))
}

func (p *page) sourceLines(file analyze.ListedFile, text []string, whole float64) {
	const tabStop = "    "
	row := func(s terminal.Style, cells []string, number, code string) {
		p.Line(s, p.Clip(fmt.Sprintf("%5s %8s %8s %8s %6s  %s", cells[0], cells[1], cells[2], cells[3], number, code), 0))
	}
	row(bold, []string{"share", "total", "self", "in MPI"}, "line", "")
	last := 0
	for _, line := range shownLines(file, len(text)) {
		cells, code := make([]string, 4), ""
		if last > 0 && line > last+1 && text != nil {
			row(faint, cells, "...", "")
		}
		if times, timed := file.Lines[line]; timed {
			cells = timeCells(*times, whole)
		}
		if line <= len(text) {
			code = strings.ReplaceAll(strings.TrimSuffix(text[line-1], "\r"), "\t", tabStop)
		}
		row(normal, cells, strconv.Itoa(line), code)
		last = line
	}
}
