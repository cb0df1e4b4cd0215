package page

import "github.com/gprof-mpi/gprof-mpi/report"

// Files is what the ranks did with files in their whole lives.
type Files struct {
	All  report.FileUse `json:"all"`
	List []fileRow      `json:"list"`
}

// fileRow has its ranks as text, because their list may be as long as the job is wide.
type fileRow struct {
	report.File
	RankList string `json:"rank_list"`
}

func (f *Files) gather(g *gatherer) {
	io := g.report.IO
	if io == nil || len(io.Files) == 0 {
		return
	}
	f.All = io.FileUse
	for _, file := range firstListed(g.LeftOut, "files", io.Files) {
		row := fileRow{file, rankList(file.Ranks)}
		row.Ranks = nil
		f.List = append(f.List, row)
	}
}
