// Package funcname turns the symbols of C++ and Fortran into the names that the source has.
package funcname

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

var (
	// Compilers add these to the parts and copies of a function, OpenMP regions among them.
	cloneSuffix = regexp.MustCompile(
		`(\.(cold|part|isra|constprop|lto_priv|llvm|localalias|_omp_fn|omp_outlined\w*|\d+))+$`)
	gnuModule   = regexp.MustCompile(`^__(\w+?)_MOD_(\w+)$`)
	intelModule = regexp.MustCompile(`^([a-z]\w*?)_mp_(\w+)_$`)
	flangModule = regexp.MustCompile(`^_QM([a-z0-9_]+)P([a-z0-9_]+)$`)
)

// longestName bounds the work of demangling, and what a result stores.
const longestName = 1 << 12

// IsQualified reports whether a symbol holds a namespace or a module.
func IsQualified(symbol string) bool {
	return strings.HasPrefix(symbol, "_Z") || strings.Contains(symbol, "_MOD_")
}

// Readable turns a symbol into the name that its source has, without parameters.
func Readable(symbol string) string {
	symbol = symbol[:min(len(symbol), longestName)]
	unversioned, _, _ := strings.Cut(symbol, "@")
	if trimmed := cloneSuffix.ReplaceAllString(unversioned, ""); trimmed != "" {
		symbol = trimmed
	}
	for _, module := range []*regexp.Regexp{gnuModule, intelModule, flangModule} {
		if parts := module.FindStringSubmatch(symbol); parts != nil {
			return parts[1] + "::" + parts[2]
		}
	}
	return demangled(symbol)
}

func demangled(symbol string) (name string) {
	defer func() {
		_ = recover() // a hostile name stays as it is
		name = cmp.Or(name, symbol)
	}()
	return demangle.Filter(symbol, demangle.NoParams, demangle.NoEnclosingParams, demangle.MaxLength(10))
}
