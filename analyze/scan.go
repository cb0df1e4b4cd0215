package analyze

// totals is what the tables of some ranks add up to.
type totals struct {
	calls    *callSums
	code     *codeSums
	kernels  kernelSums
	sampling samplingSums
	regions  regionSums
	counts   *countSums
}

func newTotals() *totals {
	return &totals{calls: newCallSums(), code: newCodeSums(), regions: regionSums{}, counts: newCountSums()}
}

func (t *totals) merge(other *totals) {
	t.calls.merge(other.calls)
	t.code.merge(other.code)
	t.kernels.merge(&other.kernels)
	t.sampling.merge(&other.sampling)
	t.regions.merge(other.regions)
	t.counts.merge(other.counts)
}

// scan reads each rank's tables once, to describe the rank and to add it to the totals.
func scan(r *Report, v *view, w *waiting, o Options) *totals {
	progress := o.stage("adding up the ranks")
	ranks, width, order, counted := r.processes, binWidth(v.job), orderOf(v.job), r.Counting != nil && !r.Counting.LeftOut
	type batch struct {
		*totals
		ranks int
	}
	all, done := newTotals(), 0
	inBatches(ranks, func(tables *reader, indexes []int) batch {
		t, d := newTotals(), &describer{reader: tables}
		for n, i := range indexes {
			p, rank := ranks[i], &r.Ranks[i]
			*rank = d.describe(p, w)
			rank.Place, rank.FromMedianSeconds = order.of(p)
			rank.Waiting, rank.Timeline = w.split(p), timelineOf(v.original[p.Rank], width, w)
			if t.calls.add(tables, p, w); v.region == "" {
				rank.GPU = gpuOf(v.original[p.Rank])
			}
			t.code.add(tables, p, i, len(indexes)-n)
			t.kernels.add(tables, p)
			if t.sampling.add(tables, p); counted {
				t.counts.add(tables, p, rank)
			}
			if t.regions.add(tables, v, v.original[p.Rank], w); o.FiguresOnly {
				p.DropCalls()
				v.original[p.Rank].DropCalls()
			}
		}
		t.code.addStacks()
		t.kernels.addCode()
		return batch{t, len(indexes)}
	}, func(b batch) {
		all.merge(b.totals)
		done += b.ranks
		progress(done, len(ranks))
	})
	return all
}
