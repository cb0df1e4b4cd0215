package calls

import (
	"slices"
	"strings"
)

// accesses returns the rule of a call that does something to its file, as enum gp_access in lib/mpi/file.h names it.
func (r Rule) accesses(how string) Rule {
	r.Before = strings.TrimPrefix(r.Before+"; gp_accesses(&c, GP_ACCESS_"+how+")", "; ")
	return r
}

func fileIO() table {
	const (
		here  = "file buf count type"
		there = "file offset buf count type"
		hold  = "gp_hold(&c, GP_FILE, $file)"
	)
	var (
		write = Rule{Before: onFile.Before, Success: "gp_accessed(&c, $count, $type, 0, 0)"}.accesses("WRITE")
		read  = Rule{Before: onFile.Before + "; " + ownStatus, Success: "gp_read(&c, $status)"}.accesses("READ")
		iread = onFile.then("c.awaits = GP_AWAITS_DATA").then(started).accesses("READING")
		begin = Rule{Before: hold, Success: "gp_split_read_begun(&c)"}.accesses("READING")
		end   = Rule{Before: hold + "; " + ownStatus, Success: "gp_split_read_ended(&c, $status)"}.accesses("READING")
		other = onFile.accesses("OTHER")
	)
	together := func(r Rule) Rule { return r.meets("LOOSE", "FILE") }
	f := func(flags Flags, names, args string, rule Rule) table { return rows(IO, flags, names, args, rule) }
	return slices.Concat(
		f(0, "File_open", "comm name mode info newfile",
			Rule{Before: "gp_among(&c, $comm)", Success: "gp_attached(&c, GP_FILE, $newfile); gp_file_opened(&c, $name, $newfile)"}.accesses("OPEN").meets("ALL", "COMM")),
		f(0, "File_close", "handle", together(released("GP_FILE").accesses("OTHER"))),

		f(Large, "File_write File_write_shared", here+" status", write),
		f(Large, "File_write_all File_write_ordered", here+" status", together(write)).with(ManyTransfers, "File_write_all"),
		f(Large, "File_write_at", there+" status", write),
		f(Large, "File_write_at_all", there+" status", together(write)).with(ManyTransfers),
		f(Large, "File_iwrite File_iwrite_all File_iwrite_shared", here+" request", write.then(started)).with(ReturnsEarly),
		f(Large, "File_iwrite_at File_iwrite_at_all", there+" request", write.then(started)).with(ReturnsEarly),
		f(Large, "File_write_all_begin File_write_ordered_begin", here, write).with(ReturnsEarly),
		f(Large, "File_write_at_all_begin", there, write).with(ReturnsEarly),
		f(0, "File_write_all_end File_write_at_all_end File_write_ordered_end", "file buf status", onFile.accesses("WRITING")),

		f(Large, "File_read File_read_shared", here+" status", read),
		f(Large, "File_read_all File_read_ordered", here+" status", together(read)).with(ManyTransfers, "File_read_all"),
		f(Large, "File_read_at", there+" status", read),
		f(Large, "File_read_at_all", there+" status", together(read)).with(ManyTransfers),
		f(Large, "File_iread File_iread_all File_iread_shared", here+" request", iread).with(ReturnsEarly),
		f(Large, "File_iread_at File_iread_at_all", there+" request", iread).with(ReturnsEarly),
		f(Large, "File_read_all_begin File_read_ordered_begin", here, begin).with(ReturnsEarly),
		f(Large, "File_read_at_all_begin", there, begin).with(ReturnsEarly),
		f(0, "File_read_all_end File_read_at_all_end File_read_ordered_end", "file buf status", end),

		f(0, "File_seek_shared", "file ...", together(other)),
		f(0, "File_sync", "file ...", together(onFile.accesses("SYNC"))),
		f(0, "File_preallocate File_set_size File_set_view", "file ...", together(other)),
		f(0, `File_seek File_get_size File_get_view File_set_info File_get_info File_set_atomicity File_get_atomicity
			File_get_amode File_get_group File_get_byte_offset File_get_position File_get_position_shared
			File_get_errhandler File_set_errhandler File_call_errhandler`, "file ...", other),
		f(Large, "File_get_type_extent", "file ...", other),
		f(Large, "Register_datarep", "...", Rule{}.accesses("NO_FILE")),
		f(0, "File_delete", "...", Rule{}.accesses("NO_FILE")),
	)
}
