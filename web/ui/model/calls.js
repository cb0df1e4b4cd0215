// Adds up MPI calls.
import { getOrCreate } from "./numbers.js";
import { poolsOf } from "./pools.js";

/**
 * Returns whether each site passes the filter: it is a call of the chosen function, or one that it makes itself.
 * @param {Data} data
 * @param {Choice} choice
 */
export function chosenSites(data, choice) {
  return data.sites.map((site) => choice.function === null || site.name === choice.function || site.caller === choice.function);
}

/**
 * Waiting is not known by thread.
 * @param {Choice} choice
 */
export function knowsWaiting(choice) {
  return choice.traced && choice.thread === null;
}

/**
 * Returns what a row adds to the time on files. A row may hold only waiting, and then takes that off.
 * @param {Data} data
 * @param {{site: ArrayLike<number>, seconds: ArrayLike<number>, waiting: ArrayLike<number>}} calls
 * @param {number} row
 */
export function onFile({ sites }, { site, seconds, waiting }, row) {
  return sites[site[row]].on_file ? seconds[row] - waiting[row] : 0;
}

/**
 * Adds up the calls that pass the filter and have a key, most time first.
 * @template Key
 * @param {Data} data
 * @param {Choice} choice
 * @param {(site: number, size: number) => Key | null} keyOf
 */
export function sumCalls(data, choice, keyOf) {
  const { calls } = data;
  const pools = poolsOf(data, choice, calls);
  const sites = chosenSites(data, choice);
  /** @type {Map<Key, CallSum<Key>>} */
  const sums = new Map();
  for (let row = 0; row < calls.bin.length; row++) {
    const weight = sites[calls.site[row]] ? pools.weight(row) : 0;
    const key = weight > 0 ? keyOf(calls.site[row], calls.size[row]) : null;
    if (key === null) continue;
    const sum = getOrCreate(sums, key, () => (
      { key, calls: 0, seconds: 0, waiting: 0, file: 0, sent: 0, received: 0, moved: 0, moving: 0, arrivals: 0, shortest: null, longest: null, unknown: false }
    ));
    sum.calls += weight * calls.calls[row];
    sum.seconds += weight * calls.seconds[row];
    sum.waiting += weight * calls.waiting[row];
    sum.file += weight * onFile(data, calls, row);
    sum.sent += weight * calls.sent[row];
    sum.received += weight * calls.received[row];
    sum.arrivals += weight * calls.arrivals[row];
    sum.moved += weight * calls.moved[row];
    if (calls.moved[row] > 0) sum.moving += weight * calls.seconds[row];
    if (calls.shortest[row] > 0) {
      sum.shortest = Math.min(sum.shortest ?? Infinity, calls.shortest[row]);
      sum.longest = Math.max(sum.longest ?? 0, calls.longest[row]);
    }
    sum.unknown ||= calls.unknown[row] > 0;
  }
  return { pools, rows: [...sums.values()].sort((a, b) => b.seconds - a.seconds) };
}

/**
 * Splits the time of some calls for a bar.
 * @param {{seconds: number, waiting: number, file: number}} sum
 * @param {boolean} known whether their waiting is
 * @returns {Parts}
 */
export function partsOf({ seconds, waiting, file }, known) {
  const waited = Math.min(waiting, seconds);
  const onFiles = Math.min(Math.max(file, 0), seconds - waited);
  const none = { compute: 0, waiting: 0, transfer: 0, file: 0, mpi: 0 };
  return known ? { ...none, waiting: waited, transfer: seconds - waited - onFiles, file: onFiles } : { ...none, mpi: seconds };
}
