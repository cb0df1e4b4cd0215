package symbolize

import (
	"bytes"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"

	"github.com/gprof-mpi/gprof-mpi/internal/text/funcname"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// namesakes finds the symbols whose functions have one name, and demangles few of them.
type namesakes struct {
	byStem map[string][]symbol
	// byName holds those of the stems that have been asked for, by their readable names.
	byName map[string]map[string][]symbol
}

// mostDemangled bounds the symbols of one stem, which a class template can have thousands of.
const mostDemangled = 1024

// stemOf returns a part of a symbol that its namesakes have too. Of a C++ symbol, that is the identifiers with which it starts.
func stemOf(name []byte) string {
	rest, mangled := bytes.CutPrefix(name, []byte("_Z"))
	if !mangled {
		stem, _, _ := bytes.Cut(name, []byte("."))
		return string(stem)
	}
	var stem []byte
	for rest = bytes.TrimLeft(rest, "ZNKVROStL"); ; rest = bytes.TrimPrefix(rest, []byte("L")) {
		digits, length := 0, 0
		for ; digits < min(len(rest), 4) && rest[digits] >= '0' && rest[digits] <= '9'; digits++ {
			length = 10*length + int(rest[digits]-'0')
		}
		if length == 0 || digits+length > len(rest) {
			return string(stem)
		}
		stem, rest = append(stem, rest[digits:digits+length]...), rest[digits+length:]
	}
}

func (s *symbols) namesakesOf(f symbol) []symbol {
	n := &s.namesakes
	if n.byStem == nil {
		*n = namesakes{make(map[string][]symbol, len(s.functions)), map[string]map[string][]symbol{}}
		for i, other := range s.functions {
			stem := stemOf(s.nameOf(other))
			if list := n.byStem[stem]; list == nil {
				n.byStem[stem] = s.functions[i : i+1 : i+1]
			} else if list[len(list)-1].start != other.start { // an alias, or the same symbol in a debug file
				n.byStem[stem] = append(list, other)
			}
		}
	}
	stem := stemOf(s.nameOf(f))
	if count := len(n.byStem[stem]); count < 2 || count > mostDemangled {
		return nil
	}
	if n.byName[stem] == nil {
		n.byName[stem] = map[string][]symbol{}
		for _, other := range n.byStem[stem] {
			name := funcname.Readable(string(s.nameOf(other)))
			n.byName[stem][name] = append(n.byName[stem][name], other)
		}
	}
	return n.byName[stem][funcname.Readable(string(s.nameOf(f)))]
}

// owner is what the parts and copies of one function have in common.
type owner struct {
	file   int32
	number string
}

// ownerOf takes the symbols with a function's name and parameters. The parts of a global function are local to its file.
func (s *symbols) ownerOf(f symbol, alike []symbol) owner {
	isWhole := func(other symbol) bool { return !bytes.Contains(s.nameOf(other), []byte(".")) }
	hasWhole := func(file int32) bool {
		return slices.ContainsFunc(alike, func(other symbol) bool { return other.file == file && isWhole(other) })
	}
	own := owner{f.file, funcname.Number(string(s.nameOf(f)))}
	if own.number == "" && !hasWhole(f.file) && hasWhole(0) {
		return owner{}
	}
	return own
}

// noteNamesakes says in a function's declaration what other functions of its name the file has.
func (s *symbols) noteNamesakes(f symbol, d *profile.Declaration) {
	var alike []symbol
	for _, other := range s.namesakesOf(f) {
		if funcname.Parameters(string(s.nameOf(other))) == d.Parameters {
			alike = append(alike, other)
		} else {
			d.Overloaded = true
		}
	}
	own := s.ownerOf(f, alike)
	// Each file that includes a static function from a header has a copy of the same one.
	d.Repeated = !strings.HasPrefix(path.Ext(d.File), ".h") && slices.ContainsFunc(alike, func(other symbol) bool { return s.ownerOf(other, alike) != own })
	if !d.Repeated {
		return
	}
	if d.File == "" {
		d.File, d.Number = s.fileName(own.file), own.number
	}
	// Files in different folders can have one name, and then only the order in which they were linked tells them apart.
	var files []int32
	for _, other := range alike {
		if s.fileName(other.file) == s.fileName(own.file) {
			files = append(files, other.file)
		}
	}
	slices.Sort(files)
	if files = slices.Compact(files); len(files) > 1 && d.Number == "" {
		d.Number = strconv.Itoa(1 + slices.Index(files, own.file))
	}
}

func (s *symbols) fileName(file int32) string {
	if file == 0 {
		return ""
	}
	return string(s.nameOf(s.files[file-1]))
}

// foldedWith returns a static function's name, and those of the others that the compiler has made one with it because their code is the same.
func (s *symbols) foldedWith(f symbol) (names []string) {
	first := sort.Search(len(s.functions), func(i int) bool { return s.functions[i].start >= f.start })
	for _, other := range s.functions[first:] {
		if other.start != f.start {
			break
		}
		if other.file != 0 && f.file != 0 {
			names = append(names, funcname.Readable(string(s.nameOf(other))))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
