package collect

import "testing"

func TestSystemName(t *testing.T) {
	for release, want := range map[string]string{
		"NAME=\"Rocky Linux\"\nID=\"rocky\"\nID_LIKE=rhel\nVERSION_ID='9.4'\n": "rocky 9.4",
		"# ID=other\nID=arch": "arch",
		"":                    "",
	} {
		if got := systemName(release); got != want {
			t.Errorf("%q gives %q, want %q", release, got, want)
		}
	}
}
