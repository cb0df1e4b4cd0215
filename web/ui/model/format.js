// Writes numbers as the text report does.

const grouped = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

/** @param {number} x */
export function whole(x) {
  return grouped.format(x);
}

/**
 * Three significant digits, and never an exponent.
 * @param {number} x
 */
export function digits(x) {
  if (x > 0 && x < 0.9995) return x.toFixed(Math.min(2 - Math.floor(Math.log10(x)), 12));
  return x === 0 ? "0" : x < 9.995 ? x.toFixed(2) : x < 99.95 ? x.toFixed(1) : whole(x);
}

/** @param {number} s */
export function seconds(s) {
  if (s === 0) return "0 s";
  if (s < 999.5e-9) return `${(s * 1e9).toFixed(0)} ns`;
  if (s < 999.5e-6) return `${digits(s * 1e6)} µs`;
  return s < 0.9995 ? `${digits(s * 1e3)} ms` : `${digits(s)} s`;
}

/** @param {number} s */
export function signedSeconds(s) {
  return (s > 0 ? "+" : s < 0 ? "−" : "") + seconds(Math.abs(s));
}

/** @param {number} n */
export function bytes(n) {
  if (n < 999.5) return `${Math.round(n)} B`;
  let unit = -1;
  for (; n >= 999.5 && unit < 5; unit++) n /= 1000;
  return `${digits(n)} ${"kMGTPE"[unit]}B`;
}

/** @param {number} n */
export function rate(n) {
  return `${bytes(n)}/s`;
}

/**
 * Writes a power of two, or 0, as a size.
 * @param {number} n
 */
export function binary(n) {
  let unit = 0;
  for (; n >= 1024; unit++) n /= 1024;
  return `${n} ${["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][unit]}`;
}

/**
 * Only nothing is 0%, and only everything is 100%.
 * @param {number} share
 */
export function percent(share) {
  const rounded = Math.round(share * 100);
  if (rounded === 0 && share > 0) return "<1%";
  return rounded === 100 && share < 1 - 1e-9 ? ">99%" : `${rounded}%`;
}

/**
 * @param {number} n
 * @param {string} noun
 */
export function count(n, noun) {
  return `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
}

/**
 * Drops the zeros that end a fraction, for the ticks of an axis.
 * @param {string} text
 */
export function trimZeros(text) {
  return text.replace(/\.0+\b|(\.\d*[1-9])0+\b/, "$1");
}

/**
 * Drops a name's template arguments and then its outer scopes, until it has n characters or nothing more to drop.
 * @param {string} name
 * @param {number} n
 */
export function unqualified(name, n) {
  for (let before = ""; name.length > n && name !== before;) {
    before = name;
    name = /<[^<>]*>/.test(name) ? name.replace(/<[^<>]*>/g, "") || name : name.replace(/^.*?::(?=.)/, "");
  }
  return name;
}

/**
 * Fits a function's name into n characters.
 * @param {string} name
 * @param {number} n
 */
export function shorten(name, n) {
  const bare = unqualified(name, n);
  return bare.length > n ? `${bare.slice(0, n - 1)}…` : bare;
}

/**
 * Makes a title of a name such as "late-rank".
 * @param {string} kind
 */
export function titleCase(kind) {
  return (kind.charAt(0).toUpperCase() + kind.slice(1)).replaceAll("-", " ").replace(/\b(mpi|cpu|gpu)\b/gi, (word) => word.toUpperCase())
    .replace(/\bio\b/i, "I/O");
}

/**
 * Writes "relax (app.c:9)", or as much of that as is known.
 * @param {string} name
 * @param {string | null} file
 * @param {Maybe} line
 */
export function placeOf(name, file, line) {
  return file && line !== null ? `${name} (${file.replace(/^.*\//, "")}:${line})` : name;
}

/** @param {number} thread */
export function threadName(thread) {
  return thread === 0 ? "main" : thread === -1 ? "MPI's own" : `thread ${thread}`;
}
