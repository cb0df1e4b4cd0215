package calls

import "slices"

func oneSided() table {
	const (
		where     = " target disp targetcount targettype "
		plain     = "buf count type" + where + "win"
		combining = "buf count type" + where + "op win"
		fetching  = "buf count type result recvcount recvtype" + where + "op win"
	)
	at := func(bytes string) Rule { return Rule{Before: "gp_to(&c, GP_WIN, $win, $target)", Success: bytes} }
	var (
		put     = at("gp_accessed(&c, $count, $type, 0, 0)")
		get     = at("gp_accessed(&c, 0, 0, $count, $type)")
		fetch   = at("gp_accessed(&c, $op == gp_mpi.no_op ? 0 : $count, $type, $recvcount, $recvtype)")
		created = Rule{Before: "gp_among(&c, $comm)", Success: "gp_attached(&c, GP_WIN, $newwin)"}.meets("ALL", "COMM")
		held    = "gp_hold(&c, GP_WIN, $win)"
		access  = at("gp_window_accessed(&c)")
	)
	o := func(flags Flags, names, args string, rule Rule) table {
		return rows(OneSided, flags, names, args, rule)
	}
	return slices.Concat(
		o(Large, "Put", plain, put).with(ReturnsEarly),
		o(Large, "Get", plain, get).with(ReturnsEarly),
		o(Large, "Accumulate", combining, put).with(ReturnsEarly),
		o(Large, "Get_accumulate", fetching, fetch).with(ReturnsEarly),
		o(Large, "Rput", plain+" request", put.then(started)).with(ReturnsEarly),
		o(Large, "Rget", plain+" request", get.then(started)).with(ReturnsEarly),
		o(Large, "Raccumulate", combining+" request", put.then(started)).with(ReturnsEarly),
		o(Large, "Rget_accumulate", fetching+" request", fetch.then(started)).with(ReturnsEarly),
		o(0, "Fetch_and_op", "buf result type target disp op win",
			at("gp_accessed(&c, $op != gp_mpi.no_op, $type, 1, $type)")).with(ReturnsEarly),
		o(0, "Compare_and_swap", "buf compare result type target disp win", at("gp_accessed(&c, 2, $type, 1, $type)")).with(ReturnsEarly),

		o(Large, "Win_create", "base size unit info comm newwin", created),
		o(Large|CPointer, "Win_allocate Win_allocate_shared", "size unit info comm base newwin", created),
		o(0, "Win_create_dynamic", "info comm newwin", created),
		o(0, "Win_free", "handle", released("GP_WIN").meets("ALL", "WIN")),

		o(0, "Win_fence", "assert win", onWin.meets("ALL", "WIN")),
		o(0, "Win_lock_all", "assert win", onWin),
		o(0, "Win_post", "group assert win", Rule{Before: held, Success: "gp_window_posted(&c, $group)"}),
		o(0, "Win_start", "group assert win", Rule{Before: held, Success: "gp_window_started(&c, $group)"}),
		o(0, "Win_complete", "win", Rule{Before: held, Success: "gp_window_completed(&c)"}),
		o(0, "Win_wait", "win", Rule{Before: held, Success: "gp_window_waited(&c, 0)"}),
		o(0, "Win_test", "win flag", Rule{Before: held}.polls(flagged).then("gp_window_waited(&c, $flag)")).with(Polls),
		o(0, "Win_lock", "locktype target assert win", access),
		o(0, "Win_unlock Win_flush Win_flush_local", "target win", access).with(Unlocks, "Win_unlock"),
		o(0, `Win_unlock_all Win_flush_all Win_flush_local_all Win_sync
			Win_attach Win_detach Win_get_group Win_get_info Win_set_info Win_get_name Win_set_name
			Win_get_attr Win_set_attr Win_delete_attr Win_get_errhandler Win_set_errhandler Win_call_errhandler`,
			"win ...", onWin),
		o(Large|CPointer, "Win_shared_query", "win ...", onWin),
	)
}
