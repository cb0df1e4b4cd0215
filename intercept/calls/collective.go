package calls

import (
	"fmt"
	"slices"
	"strings"
)

// patternOf says who must wait for whom in a collective operation.
func patternOf(name string) string {
	switch name {
	case "Bcast", "Scatter", "Scatterv":
		return "FROM_ROOT"
	case "Reduce", "Gather", "Gatherv":
		return "TO_ROOT"
	}
	if name == "Scan" || name == "Exscan" || strings.HasPrefix(name, "Neighbor") {
		return "LOOSE"
	}
	return "ALL"
}

// checkOf returns the code that records a collective's arguments. That of blocks takes the same as the rule of their bytes.
func checkOf(name, args, bytes string) string {
	root, op := "GP_NO_ROOT", "0"
	if strings.Contains(args, "root") {
		root = "$root"
	}
	if strings.Contains(args, " op ") {
		op = "$op"
	}
	switch varied := strings.Contains(args, "counts"); {
	case name == "Barrier" || strings.HasPrefix(name, "Neighbor"):
		return ""
	case name == "Reduce_scatter":
		return "gp_check_reduce_scatter(&c, $op, gp_varied($recvcounts, $type))"
	case strings.Contains(args, " count "):
		return fmt.Sprintf("gp_check_alike(&c, %s, %s, $count, $type)", root, op)
	default:
		return strings.Replace(strings.TrimSuffix(bytes, ")"), "gp_", "gp_check_", 1) + fmt.Sprintf(", %t)", varied)
	}
}

// quickOf returns the short way of the collectives that programs repeat most, or nil.
func quickOf(name string) *Quick {
	q := &Quick{Route: "$comm, 0", Done: "gp_quick_moved(&q, $count, $type, GP_COMM)", Event: "c.flow.kind"}
	switch name {
	case "Allreduce":
	case "Bcast", "Reduce":
		q.Route = "$comm, $root"
	case "Barrier":
		q.Done = "gp_quick_moved(&q, 0, 0, GP_COMM)"
	default:
		return nil
	}
	return q
}

// collective gives the blocking, non-blocking and persistent forms of one operation.
func collective(name, args, bytes string) table {
	rule := Rule{Before: "gp_among(&c, $comm)", Check: checkOf(name, args, bytes), Success: bytes}
	switch {
	case strings.Contains(args, "root"):
		rule.Before = "gp_to(&c, GP_COMM, $comm, $root)"
	case strings.HasPrefix(name, "Neighbor"):
		rule.Before = "gp_among_neighbours(&c, $comm)"
	}
	rule = rule.meets(patternOf(name), "COMM")
	blocking := rule
	blocking.Quick = quickOf(name)
	flags := Large
	if bytes == "" {
		flags = 0
	}
	return slices.Concat(
		rows(Collective, flags, name, args, blocking),
		rows(Collective, flags, "I"+strings.ToLower(name), args+" request", rule.then(started)).with(ReturnsEarly),
		rows(Collective, flags|Extension, name+"_init", args+" info request", rule.then(prepared)),
	)
}

func collectives() table {
	// The three ways in which a side of a collective describes its blocks.
	const (
		sendEven, sent   = "sendbuf sendcount sendtype ", "gp_even($sendcount, $sendtype)"
		sendV, sentV     = "sendbuf sendcounts sdispls sendtype ", "gp_varied($sendcounts, $sendtype)"
		sendW, sentW     = "sendbuf sendcounts sdispls sendtypes ", "gp_typed($sendcounts, $sendtypes)"
		recvEven, wanted = "recvbuf recvcount recvtype ", "gp_even($recvcount, $recvtype)"
		recvV, wantedV   = "recvbuf recvcounts rdispls recvtype ", "gp_varied($recvcounts, $recvtype)"
		recvW, wantedW   = "recvbuf recvcounts rdispls recvtypes ", "gp_typed($recvcounts, $recvtypes)"
		reduction        = "sendbuf recvbuf count type op "
	)
	gather := func(in string) string { return "gp_gather(&c, $sendbuf, " + sent + ", " + in + ", $root)" }
	scatter := func(out string) string { return "gp_scatter(&c, " + out + ", $recvbuf, " + wanted + ", $root)" }
	allgather := func(in string) string { return "gp_allgather(&c, $sendbuf, " + sent + ", " + in + ")" }
	alltoall := func(out, in string) string { return "gp_alltoall(&c, $sendbuf, " + out + ", " + in + ")" }
	nearGather := func(in string) string { return "gp_neighbour_allgather(&c, " + sent + ", " + in + ")" }
	nearAll := func(out, in string) string { return "gp_neighbour_alltoall(&c, " + out + ", " + in + ")" }
	return slices.Concat(
		collective("Barrier", "comm", "").with(Synchronises, "Barrier", "Ibarrier"),
		collective("Bcast", "buf count type root comm", "gp_bcast(&c, $count, $type, $root)").with(OneToAll),
		collective("Gather", sendEven+recvEven+"root comm", gather(wanted)),
		collective("Gatherv", sendEven+recvV+"root comm", gather(wantedV)),
		collective("Scatter", sendEven+recvEven+"root comm", scatter(sent)).with(OneToAll),
		collective("Scatterv", sendV+recvEven+"root comm", scatter(sentV)).with(OneToAll),
		collective("Allgather", sendEven+recvEven+"comm", allgather(wanted)).with(SynchronisesWithData, "Allgather"),
		collective("Allgatherv", sendEven+recvV+"comm", allgather(wantedV)),
		collective("Alltoall", sendEven+recvEven+"comm", alltoall(sent, wanted)).
			with(SynchronisesWithData, "Alltoall").with(ManyTransfers, "Alltoall", "Ialltoall"),
		collective("Alltoallv", sendV+recvV+"comm", alltoall(sentV, wantedV)),
		collective("Alltoallw", sendW+recvW+"comm", alltoall(sentW, wantedW)),
		collective("Reduce", reduction+"root comm", "gp_reduce(&c, $count, $type, $root)"),
		collective("Allreduce", reduction+"comm", "gp_allreduce(&c, $count, $type)").
			with(SynchronisesWithData, "Allreduce", "Iallreduce"),
		collective("Scan", reduction+"comm", "gp_allreduce(&c, $count, $type)"),
		collective("Exscan", reduction+"comm", "gp_exscan(&c, $count, $type)"),
		collective("Reduce_scatter_block", reduction+"comm", "gp_reduce_scatter(&c, gp_even($count, $type))"),
		collective("Reduce_scatter", "sendbuf recvbuf recvcounts type op comm",
			"gp_reduce_scatter(&c, gp_varied($recvcounts, $type))"),
		collective("Neighbor_allgather", sendEven+recvEven+"comm", nearGather(wanted)),
		collective("Neighbor_allgatherv", sendEven+recvV+"comm", nearGather(wantedV)),
		collective("Neighbor_alltoall", sendEven+recvEven+"comm", nearAll(sent, wanted)).
			with(ManyTransfers, "Neighbor_alltoall", "Ineighbor_alltoall"),
		collective("Neighbor_alltoallv", sendV+recvV+"comm", nearAll(sentV, wantedV)),
		collective("Neighbor_alltoallw", sendW+recvW+"comm", nearAll(sentW, wantedW)),
	)
}
