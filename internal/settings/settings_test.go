package settings

import (
	"strings"
	"testing"
)

func TestRowsAreConsistent(t *testing.T) {
	seen := map[string]bool{}
	for _, v := range All {
		value, err := v.Value(func(string) string { return "" })
		if seen[v.Name] || !strings.HasPrefix(v.Name, Prefix) || err != nil || value != v.Default {
			t.Errorf("%+v: %q, %v", v, value, err)
		}
		seen[v.Name] = true
	}
}
