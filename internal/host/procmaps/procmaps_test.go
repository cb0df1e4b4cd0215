package procmaps

import (
	"slices"
	"testing"
)

func TestParse(t *testing.T) {
	got := slices.Collect(Parse("1000-2a00 r-xp 0000f000 fe:00 17          /my app-1/a.out (deleted)\n" +
		"3000-4000 rw-p 00000000 00:00 0 \n" +
		"5000-5000 rw-p 00000000 00:00 0\n" +
		"6000-7000 rw-p 0000\n" +
		"ffffffffff600000-ffffffffff601000 --xp 00000000 00:00 0   [vsyscall]"))
	want := []Mapping{
		{Start: 0x1000, End: 0x2a00, Offset: 0xf000, Inode: 17, Permissions: "r-xp", Device: "fe:00", Path: "/my app-1/a.out (deleted)"},
		{Start: 0x3000, End: 0x4000, Permissions: "rw-p", Device: "00:00"},
		{Start: 0xffffffffff600000, End: 0xffffffffff601000, Permissions: "--xp", Device: "00:00", Path: "[vsyscall]"},
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
