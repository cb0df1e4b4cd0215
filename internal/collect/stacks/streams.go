package stacks

import (
	"path/filepath"
	"regexp"
	"strings"
)

// Writing numbers as text can take far longer than the calls that reach the kernel. That time shows in the samples.

// streamFunction matches those by which a program uses the streams of C, C++ and GNU Fortran.
var streamFunction = regexp.MustCompile(
	`^(_IO_|__isoc\d\d_|__)?(v?f?printf|v?f?scanf|f?puts|f?putc|putchar|fwrite|fread|fgets|f?getc|getline|getdelim|fflush)(_unlocked|_chk)*$` +
		`|^std::(basic_)?([io]stream|filebuf|__ostream_insert|operator ?(<<|>>)|getline|endl)` +
		`|^_gfortran_(st_read|st_write|transfer_)|^libgfortran.*\+0x`)

func (p codeAddress) inLanguageLibrary() bool {
	if p.module == nil {
		return false
	}
	name := filepath.Base(p.module.path)
	return p.inCLibrary() || strings.HasPrefix(name, "libstdc++") || strings.HasPrefix(name, "libgfortran") || strings.HasPrefix(name, "libquadmath")
}

// streamFrames returns how many of the innermost frames of s.stack are those of a call on a stream.
func (s *Sampler) streamFrames() int {
	count := 0
	for count < len(s.stack) && s.stack[count].inLanguageLibrary() {
		count++
	}
	if count == 0 {
		return 0
	}
	entry, ms := s.stack[count-1], s.tree.modules
	isStream, known := ms.streamCalls[entry]
	if !known {
		frames, _ := entry.module.framesAt(entry.address) // Name reports the problem
		isStream = len(frames) > 0 && streamFunction.MatchString(frames[len(frames)-1].Function)
		ms.streamCalls[entry] = isStream
	}
	if !isStream {
		return 0
	}
	return count
}
