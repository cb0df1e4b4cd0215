// What the modules that draw pass to each other.

/** Strings become text, never markup. */
type Child = Node | string | null | undefined | false | Child[];

/** Changes to the URL. Null removes a parameter. */
type Changes = Record<string, string | null>;

interface Column<Row> {
  id: string; title: string; help?: string;
  /** A column of names is left-aligned and takes the room that is left; one of bars has a fixed share. */
  kind?: "number" | "name" | "text" | "bar";
  /** What it is sorted by. Without this it cannot be sorted. */
  value?: (row: Row) => number | string | null;
  cell: (row: Row) => Child;
}

/** `sort` is a column's ID, after a minus for the largest first. `page` is how many rows show at first, and `mark` gives a row's class. */
interface Table<Row> { id: string; columns: (Column<Row> | false)[]; rows: Row[]; sort?: string; page?: number; mark?: (row: Row) => string | false }

/** `at` gives a value's pixel, between `from` and `to`. */
interface Scale { at: (value: number) => number; ticks: number[]; from: number; to: number }

/** A tooltip, with a name and a value in each row. */
interface Tip { title: string; rows: ([Child, Child] | false)[] }

/** A band below each rank of the timeline. `busy` has thousandths of a step, for each row of the timeline. */
interface Strip { name: string; colour: string; busy: number[] }

/** A tab of the page. */
interface View<Input> { id: string; name: string; draw: (input: Input) => Child }

/**
 * A source of data that a job may lack. Its tab appears if the data have a field named `id`. That is also the name of its colour,
 * of its kind of frame, and of the cause that it gives a culprit. The optional members add to the other views.
 */
interface Source extends View<Context> {
  /** Its tab in a comparison. */
  drawChanges?: (data: DiffData) => Child;
  timelineStrip?: (data: Data) => Strip | undefined;
  /** A panel of its own on the overview. */
  overviewPanel?: (context: Context) => Child;
  /** What its frames stand for in a flame graph. */
  frameLegend?: string;
  /** A link to its tab, for a finding that is about it. */
  findingLink?: (data: Data, finding: report.Finding) => Child;
  /** A sentence on its part of these ranks' compute time. */
  computeRemark?: (context: Context, times: RankTime[]) => Child;
  /** Completes "Rank 3 made the others wait". */
  culpritCause?: (culprit: report.Culprit) => Child;
}
