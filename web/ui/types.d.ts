// What the page's data hold. web/data.go and web/diff.go write them; docs/report.md and docs/diff.md explain the fields.

/** A figure that may not have been measured. */
type Maybe = number | null;

interface Note { kind: string; message: string }

interface Finding { kind: string; ranks: number[] | null; message: string; evidence: string[] | null; advice: string; saving_seconds: Maybe }

interface Culprit { rank: number; host: string; waiting_caused_seconds: number; estimated: boolean; cause: string; function: string | null }

interface Kernel {
  bound: string; arithmetic: string; access: string; source: string; measured: string[] | null; summary: string; evidence: string[] | null;
  gflops: Maybe; precision: string | null; vector_bits: Maybe; vector_share: Maybe; memory_bound_share: Maybe; bytes_per_second: Maybe;
  memory_bytes_per_second: Maybe; arithmetic_intensity: Maybe; working_set_bytes: Maybe; irregular_share: Maybe;
}

interface Hotspot {
  function: string; module?: string; self_seconds: number; samples: number;
  kernel: Kernel | null; counters: Record<string, number> | null; metrics: { ipc: Maybe } | null;
}

interface Ceilings { scalar_gflops: Maybe; vector_gflops: Maybe; vector_bits: Maybe; cache_bytes_per_second: Maybe; memory_bytes_per_second: Maybe }

interface Host {
  name: string; ranks: number; os?: string; kernel?: string; cpu_model?: string;
  physical_cores?: number; logical_cpus?: number; memory_bytes?: number; ceilings?: Ceilings;
}

interface Job {
  number: number; launch_command?: string[]; mpi_library?: string; status: string; exit_code: Maybe; signal?: string;
  abort?: { rank: number; code: number }; ranks: number; nodes: number; selected_ranks?: number[]; region?: string;
  started_at: string; as_of: string; wall_seconds: Maybe; init_seconds: Maybe; finalize_seconds: Maybe;
}

interface EventSet {
  name: string | null; unavailable?: string; ranks: number[];
  events: { name: string; unavailable?: string; running_share: Maybe }[] | null;
}

interface GpuDevice { host: string; name?: string; pci_bus_id?: string; index: number; ranks: number[]; busy_share: Maybe; estimated: boolean }

interface GpuActivity {
  devices: GpuDevice[]; works: { name: string; copy: boolean }[];
  ranks: Record<"kernels" | "copies" | "blocked", Maybe[]>;
  rows: Pooled<"work" | "calls" | "untimed" | "seconds" | "longest" | "bytes" | "pageable">;
}

interface Efficiency<T> { parallel: T; load_balance: T; communication: T }

interface JobReport {
  conclusion: string; job: Job; notes: Note[] | null; findings: Finding[] | null; culprits: Culprit[] | null;
  other_jobs: { number: number; command: string[]; status: string; ranks: number }[];
  unseen?: { message: string };
  waiting: { estimated: boolean; kinds: { kind: string; seconds: number }[] | null } | null;
  efficiency: Efficiency<number> | null;
  sampling: { rate_hz: number; samples: number; enough: boolean } | null;
  counting: { sets: EventSet[] } | null;
  overhead: { percent: number } | null;
  replay: { problem?: string } | null;
  hotspots: Hotspot[]; hosts: Host[];
}

/** Columns of equal length. Rank r is in bin r >> shift, or in bin -1-r if it is kept apart. */
type Pooled<Names extends string> = { shift: number } & Record<"bin" | Names, number[]>;

/** Frames, in which a caller precedes its callees. `function` indexes `names` and `kinds`. */
interface Tree { caller: number[]; function: number[]; names: string[]; kinds: string[]; pruned: boolean }

interface Site { name: string; caller: string; file: string; line: number; module: string; address: string }

/** The first world rank, or -1 if it was not recorded, a step and a count. */
type MemberRun = [number, number, number];

interface Communicator { name: string; origin: string; local: MemberRun[]; remote: MemberRun[] }

type ThreadFigure = "calls" | "mpi" | "cpu" | "queued" | "migrations" | "voluntary" | "involuntary" | "minor" | "major";

interface Data {
  version: string; served: boolean; command: string; report: JobReport;
  /** A rank has a place once it is through MPI_Init. Transfer is given because a difference of rounded numbers would lose it. */
  ranks: Record<"rank" | "host", number[]> & Record<"place" | "compute" | "mpi" | "waiting" | "transfer" | "caused" | "memory", Maybe[]>;
  counters: Record<string, Maybe[]>;
  apart: number[];
  threads: { numbers: Record<"rank" | "thread", number[]> & Record<ThreadFigure, Maybe[]>; allowed: string[]; unfinished: string[]; all: number[] };
  regions: string[]; scopes: number[][] | null;
  spans: Record<"index" | "region" | "compute" | "mpi" | "waiting" | "transfer", number[]>;
  bin_seconds: number;
  /** Its values are thousandths of a step. */
  timeline: Pooled<"step" | "gpu" | Part>;
  tree: Tree; lines: { function: string; file: string; line: number }[];
  samples: Pooled<"thread" | "scope" | "frame" | "line" | "seconds">;
  sites: Site[];
  untimed: string[];
  calls: Pooled<"thread" | "scope" | "site" | "size" | "calls" | "seconds" | "waiting" | "sent" | "received" | "moved" | "arrivals"
    | "shortest" | "longest" | "unknown">;
  communicators: Communicator[] | null;
  comm_calls: Pooled<"thread" | "scope" | "site" | "comm" | "calls" | "seconds" | "waiting">;
  traffic: Pooled<"peer" | "thread" | "scope" | "site" | "messages" | "bytes">;
  gpu: GpuActivity | null;
  left_out: Record<string, number>;
}

interface Pair { a: Maybe; b: Maybe; ratio: Maybe }
interface Change extends Pair { noise: Maybe; significant: boolean; suggestive: boolean }
interface CallChanges { count: Change; bytes: Change; seconds: Pair; seconds_per_call: Change; fastest_seconds: Pair }
interface Setting { name: string; a: string | null; b: string | null; changed: boolean }
interface Side { result: string; status: string; ranks: number; runs: Maybe[]; problem?: string }

type UsageFigure = "threads" | "mpi_calls" | "mpi_seconds" | "cpu_seconds" | "queued_seconds" | "voluntary_switches"
  | "involuntary_switches" | "migrations" | "minor_faults" | "major_faults";
type Usage = Record<UsageFigure, Maybe> & { main: boolean; allowed_cpus: string | null };

interface Comparison {
  significant: boolean; conclusion: string; a: Side; b: Side; region?: string; notes: Note[] | null;
  causes: { kind: string; message: string; seconds: Maybe }[] | null;
  gate: { outcome: string; message: string } | null;
  wall_seconds: Change; init_seconds: Pair; finalize_seconds: Pair; efficiency: Efficiency<Pair>;
  scaling: { speedup: number; strong_efficiency: number; weak_efficiency: number } | null;
  functions: (CallChanges & { name: string; sizes: (CallChanges & { min_bytes: number })[] | null })[] | null;
  hotspots: { function: string; self_seconds: Change; gflops: Pair; kernel: Setting | null }[] | null;
  threads: { rank: number; role: string; a: Usage | null; b: Usage | null }[] | null;
  gpu?: { kind: string; name: string; calls: Pair; bytes: Pair; seconds: Change }[];
  setup: Setting[];
}

interface DiffData {
  version: string; comparison: Comparison; tree: Tree;
  self: [number[] | null, number[] | null]; recorded: [number, number]; counted: [string[], string[]]; left_out: Record<string, number>;
}

// What the modules pass to each other.

/** Strings become text, never markup. */
type Child = Node | string | null | undefined | false | Child[];

/** Changes to the URL. Null removes a parameter. */
type Changes = Record<string, string | null>;

/** "mpi" is the MPI time that cannot be split into waiting and transfer. */
type Part = "compute" | "waiting" | "transfer" | "mpi";
type Parts = Record<Part, number>;

/** What passes the filter. */
interface Choice {
  /** World ranks in order, and 1 at the index of each. */
  ranks: number[]; has: Uint8Array;
  /** Whether some recorded rank is left out. */
  narrowed: boolean;
  /** Whether the waiting of any of them is known. */
  traced: boolean;
  thread: number | null; function: string | null;
  /** An index of the regions, and whether each scope lies in it. */
  region: number | null; scopes: boolean[] | null;
}

/** `rest` is the other ranks, if the chosen ones are compared with them. */
interface Context { data: Data; choice: Choice; rest: Choice | null }

interface Column<Row> {
  id: string; title: string; help?: string;
  /** A column of names is left-aligned and takes the room that is left; one of bars has a fixed share. */
  kind?: "number" | "name" | "text" | "bar";
  /** What it is sorted by. Without this it cannot be sorted. */
  value?: (row: Row) => number | string | null;
  cell: (row: Row) => Child;
}

/** Seconds by frame. */
interface Weights { self: Float64Array; total: Float64Array; sum: number }

/** A profile to draw. With `base`, it is compared with that, and `names` names the base and itself. */
interface Stacks { tree: Tree; own: Weights; base: Weights | null; names: [string, string]; estimated: boolean; linked: boolean }
