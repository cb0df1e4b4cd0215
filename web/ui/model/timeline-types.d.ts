// The single calls of a run, as the model holds them. All times are in seconds on the job's clock.

interface Span { from: number; to: number }

/** Each column is signed varints, deflated, in base64. */
type Packed<Row> = { [Name in keyof Row]: string };
type Unpacked<Row> = { [Name in keyof Row]: Float64Array };

/** A page.Detail whose packed tables have been read. */
type UnpackedDetail = { [Name in keyof page.Detail]: page.Detail[Name] extends Packed<infer Row> & Record<string, string> ? Unpacked<Row> : page.Detail[Name] };

/** A thread that calls MPI. It has the rows from `first` up to `end` of the calls, and likewise of the samples. */
interface TraceLine {
  rank: number;
  /** `id` is how peers refer to it, and `thread` how the filter does. */
  id: number; thread: number;
  leads: boolean; listens: boolean; life: Span; critical: Span[];
  first: number; end: number; firstSample: number; endSample: number;
}

/** The work before a call runs from `begin` to `entry`, its waiting to `ready`, and its transfer to `exit`. */
type CallColumns = Record<"begin" | "entry" | "ready" | "exit" | "between" | "site" | "count" | "kind" | "flags" | "work" | "firstPeer", Float64Array>;

/** The seconds of each state in all rows of calls before this one. */
type CallTotals = Record<"waiting" | "transfer" | "file" | "unfinished", Float64Array>;

interface Trace extends Span {
  detail: UnpackedDetail;
  /** These three divide the span. Its lines have every call of the whole stretches. */
  whole: Span[]; notKept: Span[]; leftOut: Span[];
  lines: TraceLine[]; linesOfRank: Map<number, TraceLine[]>;
  calls: CallColumns; totals: CallTotals;
  sampleTimes: Float64Array;
}

/** `index` is a row of the trace's calls. */
interface CallRef { line: TraceLine; index: number }

type PeerRole = "sender" | "receiver" | "poster" | "root" | "last" | "holder";
interface Peer { role: PeerRole; rank: number; id: number; site: number; entry: number }

/** A row of the timeline. Without a `thread`, each rank's leading one stands for it. */
interface Lane { ranks: number[]; thread: number | null; culprit: boolean }

/** Ranks that agree after a `shift` to the right share a lane. `threads` says that some have a lane for each thread. */
interface Lanes { list: Lane[]; shift: number; threads: boolean; ofRank: Map<number, number> }

/** "critical" and "busy" lie beside the others, which add up to 1. */
type State = "compute" | "waiting" | "transfer" | "file" | "mpi" | "unfinished" | "critical" | "busy";

/** A lane in equal steps. `known` is the share of a step of which anything is known, and the states are shares of that. */
interface Cells extends Record<State | "known", Float32Array> { from: number; step: number }
