package cpuset

import "testing"

func TestListsAreAddedAndCompared(t *testing.T) {
	for _, c := range []struct {
		list, want string
		within0To7 bool
	}{
		{"7,0,4-6", "0,4-7", true},
		{"6-8", "6-8", false},
		{"", "", false},
		{"0,x", "", false},
		{"8190-2000000000", "8190-8192", false},
	} {
		if s := (Set{}).Add(c.list); s.String() != c.want || s.Within(Set{}.Add("0-7")) != c.within0To7 {
			t.Errorf("%+v: %v", c, s)
		}
	}
}
