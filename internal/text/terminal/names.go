package terminal

import (
	"regexp"
	"slices"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
)

// shortenColumn adds to names that would look the same the words in which they differ, if there is room.
func shortenColumn(rows [][]string, column, width int) {
	const narrowestMarked = 15
	whole, alike := make([]string, len(rows)), map[string][]string{}
	for i, row := range rows {
		if column < len(row) {
			whole[i], row[column] = row[column], shortened(row[column], width)
			if !slices.Contains(alike[row[column]], whole[i]) {
				alike[row[column]] = append(alike[row[column]], whole[i])
			}
		}
	}
	for i, row := range rows {
		if column >= len(row) || width < narrowestMarked {
			continue
		}
		if words := differences(whole[i], alike[row[column]]); words != "" {
			mark := " [" + human.Clip(words, width/3) + "]"
			row[column] = shortened(whole[i], width-human.Width(mark)) + mark
		}
	}
}

var word = regexp.MustCompile(`[\pL\pN_]+[*&]*`)

// differences returns, for each other name, the first word of a name that is not in the same place there.
func differences(name string, others []string) string {
	words := word.FindAllString(name, -1)
	differs := make([]string, len(words))
	for _, other := range others {
		theirs := word.FindAllString(other, -1)
		for i, w := range words {
			if i >= len(theirs) || w != theirs[i] {
				differs[i] = w
				break
			}
		}
	}
	return strings.Join(slices.DeleteFunc(differs, func(w string) bool { return w == "" }), " ")
}

// shortened keeps a cell's indentation.
func shortened(cell string, columns int) string {
	name := strings.TrimLeft(cell, " ")
	if indent := len(cell) - len(name); indent < columns/2 {
		return cell[:indent] + human.Shorten(name, columns-indent)
	}
	return human.Shorten(cell, columns)
}
