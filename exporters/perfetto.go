package exporters

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gprof-mpi/gprof-mpi/analyze"
	"github.com/gprof-mpi/gprof-mpi/analyze/trace"
	"github.com/gprof-mpi/gprof-mpi/exporters/internal/perfetto"
	"github.com/gprof-mpi/gprof-mpi/internal/text/human"
	"github.com/gprof-mpi/gprof-mpi/profile"
)

// The categories of events, by which queries find them.
const (
	categoryCall     = "mpi"
	categoryWaiting  = "waiting"
	categoryWork     = "work"
	categoryMessage  = "message"
	categoryCritical = "critical"
	categoryMissing  = "missing"
)

// perfettoExport writes one piece of a trace after another.
type perfettoExport struct {
	out *perfetto.Writer
	// Everything is cut to the span.
	span                   profile.Span
	job, critical, missing perfetto.Track
	inReport               map[int]bool
	lines                  map[lineKey]*lineTrack

	piece    *trace.Piece
	sites    []siteNames // as in piece.Names
	parts    []trace.Part
	peers    []trace.Peer
	messages []trace.Message
}

type lineKey struct{ rank, thread int }

type lineTrack struct {
	perfetto.Track
	name string
	// free is where its last slice ended. Slices must not overlap, though a call made from a callback does.
	free time.Duration
}

type siteNames struct{ function, place string }

func writePerfetto(w io.Writer, r *analyze.Report, o Options) error {
	t, span, err := perfettoSpan(r, o)
	if err != nil {
		return err
	}
	t.ListMessages()
	x := &perfettoExport{out: perfetto.NewWriter(w), span: span, inReport: map[int]bool{}, lines: map[lineKey]*lineTrack{}}
	for _, rank := range r.Ranks {
		x.inReport[rank.Rank] = true
	}
	x.job = x.out.Track(0, "MPI ranks", 0)
	x.missing = x.out.Track(x.job, "not kept", -2)
	x.critical = x.out.Track(x.job, "critical path", -1)
	for x.piece = range t.Pieces(span, nil) {
		x.writeMissing(x.piece.NotKept, "only long calls were kept")
		x.writeMissing(x.piece.Unread, "too many calls to read")
		for i := range x.piece.Lines {
			x.writeLine(i)
		}
		x.writeCritical()
		if x.out.Err() != nil {
			break
		}
	}
	return x.out.Err()
}

func (x *perfettoExport) writeMissing(stretches []profile.Span, name string) {
	for _, s := range stretches {
		x.out.Slice(x.missing, s.From, s.To, categoryMissing, name)
	}
}

func (x *perfettoExport) line(rank, thread int) *lineTrack {
	key := lineKey{rank, thread}
	if x.lines[key] == nil {
		name := fmt.Sprint("rank ", rank)
		if thread > 0 {
			name += fmt.Sprint(", thread ", thread)
		}
		x.lines[key] = &lineTrack{Track: x.out.Track(x.job, name, rank), name: name, free: x.span.From}
	}
	return x.lines[key]
}

// take returns the part of a stretch that is free on the line and comes before an end, and reports whether there is one.
func (l *lineTrack) take(from, to, end time.Duration) (profile.Span, bool) {
	part := profile.Span{From: max(from, l.free), To: min(to, end)}
	if part.To < part.From || part.To == part.From && from < to {
		return part, false
	}
	l.free = part.To
	return part, true
}

func (x *perfettoExport) writeLine(index int) {
	line := x.line(x.piece.Lines[index].Rank, x.piece.Lines[index].Thread)
	for call := range x.piece.Calls(index) {
		x.writeWork(line, call)
		x.writeCall(line, call)
	}
}

// writeCritical goes in the order of time, so that each slice has ended when the next begins at the same instant.
func (x *perfettoExport) writeCritical() {
	type stretch struct {
		profile.Span
		name string
	}
	var path []stretch
	for i, line := range x.piece.Lines {
		for _, span := range x.piece.Critical(i) {
			path = append(path, stretch{span, x.line(line.Rank, line.Thread).name})
		}
	}
	slices.SortFunc(path, func(a, b stretch) int { return cmp.Compare(a.From, b.From) })
	estimated := x.piece.CriticalEstimated()
	for _, s := range path {
		if estimated {
			s.name += " (estimated)"
		}
		x.out.Flag("estimated", estimated)
		x.out.Slice(x.critical, s.From, s.To, categoryCritical, s.name)
	}
}

// writeWork writes a gap as one slice, named for what ran most in it, since the order of its parts is not known.
func (x *perfettoExport) writeWork(line *lineTrack, call *trace.Call) {
	if call.Gap.Length() == 0 {
		return
	}
	shown, found := line.take(call.Gap.From, call.Gap.To, x.span.To)
	if !found {
		return
	}
	var inferred bool
	x.parts, inferred = x.piece.Work(x.parts[:0], call)
	name := trace.NotSampled
	if len(x.parts) > 0 {
		name = human.Plain(x.parts[0].Function)
	}
	if len(x.parts) > 1 {
		const mostParts = 4
		var shares []string
		for _, part := range firstOf(x.parts, mostParts) {
			shares = append(shares, human.Plain(part.Function)+" "+human.Percent(part.Time.Seconds()/call.Gap.Length().Seconds()))
		}
		x.out.Text("functions", strings.Join(shares, ", "))
	}
	x.out.Flag("inferred", inferred)
	x.out.Slice(line.Track, shown.From, shown.To, categoryWork, name)
}

func (x *perfettoExport) writeCall(line *lineTrack, call *trace.Call) {
	shown, found := line.take(call.Entry, call.Exit, x.span.To)
	if !found {
		return
	}
	site := x.site(call.Site)
	x.out.Text("site", site.place)
	if call.Count > 1 {
		x.out.Number("calls", int64(call.Count))
	}
	if call.Gathered {
		x.out.Text("gathered", "spread over the work before it, and drawn at the end")
	}
	x.out.Flag("unfinished", call.Unfinished)
	x.out.Flag("unmatched", call.Unmatched)
	x.peers = x.piece.Peers(x.peers[:0], call)
	x.describePeers()
	x.describeMessages(call)
	x.out.Begin(line.Track, shown.From, categoryCall, site.function)
	if ready := min(call.Ready, shown.To); ready > shown.From {
		x.out.Slice(line.Track, shown.From, ready, categoryWaiting, call.Kind)
	}
	for _, peer := range x.peers {
		if peer.Role == trace.Sender && call.Exit == shown.To {
			x.writeMessage(line, call, peer)
		}
	}
	x.out.End(line.Track, shown.To)
}

var peerArguments = map[trace.Role]string{trace.Root: "root", trace.Last: "last_rank", trace.Holder: "holder"}

// describePeers names the ranks that the next call needed, other than for messages. An argument can be given only once.
func (x *perfettoExport) describePeers() {
	var named [trace.Holder + 1]bool
	for _, peer := range x.peers {
		if name := peerArguments[peer.Role]; name != "" && !named[peer.Role] {
			x.out.Number(name, int64(peer.Rank))
			named[peer.Role] = true
		}
	}
}

// describeMessages gives the next call a list of the messages that it sends, and one of those that it receives.
func (x *perfettoExport) describeMessages(call *trace.Call) {
	const mostListed = 32
	var sent, received []string
	x.messages = x.piece.Messages(x.messages[:0], call)
	for _, m := range firstOf(x.messages, mostListed) {
		text := "unknown rank"
		if m.Peer >= 0 {
			text = "rank " + strconv.Itoa(int(m.Peer))
		}
		if m.Tag >= 0 {
			text += " tag " + strconv.Itoa(m.Tag)
		}
		if m.Sent {
			sent = append(sent, text)
		} else {
			received = append(received, text)
		}
	}
	if sent != nil {
		x.out.Text("to", strings.Join(sent, ", "))
	}
	if received != nil {
		x.out.Text("from", strings.Join(received, ", "))
	}
	if len(x.messages) > mostListed {
		x.out.Number("messages", int64(len(x.messages)))
	}
}

// writeMessage marks a message where its receive returns, with an arrow from where its send began if that is shown too.
// An arrow between the calls themselves would point backwards whenever the receive began first.
func (x *perfettoExport) writeMessage(receiver *lineTrack, call *trace.Call, sender trace.Peer) {
	if x.inReport[sender.Rank] && sender.Entry >= x.span.From {
		// A nanosecond puts the mark inside its call, whichever of the two is written first.
		sent := min(sender.Entry+time.Nanosecond, sender.Exit, call.Exit)
		x.out.StartFlow()
		x.out.Instant(x.line(sender.Rank, sender.Thread).Track, sent, categoryMessage, "sent")
		x.out.EndFlow()
	}
	x.out.Number("sender", int64(sender.Rank))
	x.out.Instant(receiver.Track, call.Exit, categoryMessage, "received")
}

func (x *perfettoExport) site(index int) siteNames {
	for _, s := range x.piece.Names.Sites[len(x.sites):] {
		place := s.Caller
		if s.Line > 0 {
			place += fmt.Sprintf(" at %s:%d", s.File, s.Line)
		}
		if s.Through != "" {
			place += ", through " + s.Through
		}
		x.sites = append(x.sites, siteNames{human.Plain(s.Name), human.Plain(place)})
	}
	return x.sites[index]
}
