// In a large job, a table's rows are sums over neighbouring ranks. This says how much of each row passes the filter.

/**
 * @param {Data} data
 * @param {Choice} choice
 * @param {{shift: number, bin: number[], thread?: number[], scope?: number[]}} table
 * @returns {Pools}
 */
export function poolsOf(data, choice, table) {
  const unpooled = new Set(data.unpooled);
  const binOf = (/** @type {number} */ rank) => (unpooled.has(rank) ? -1 - rank : rank >> table.shift);
  const recorded = new Float64Array((data.report.job.ranks >> table.shift) + 1);
  const chosen = new Float64Array(recorded.length);
  for (const rank of data.ranks.rank) {
    if (unpooled.has(rank)) continue;
    recorded[rank >> table.shift]++;
    chosen[rank >> table.shift] += choice.has[rank];
  }
  const shares = chosen.map((n, bin) => n && n / recorded[bin]);
  const { bin: bins, thread: threads, scope: scopes } = table;
  return {
    width: 2 ** table.shift,
    estimated: shares.some((share) => share > 0 && share < 1),
    binOf,
    members: (bin) => (bin < 0 ? 1 : recorded[bin]),
    weight(row) {
      if (threads && choice.thread !== null && threads[row] !== choice.thread) return 0;
      if (scopes && choice.scopes && !choice.scopes[scopes[row]]) return 0;
      return bins[row] < 0 ? choice.has[-1 - bins[row]] : shares[bins[row]];
    },
  };
}

/**
 * Returns a function that gives each chosen rank's part of a sum over a table's rows.
 * @param {Pools} pools
 * @param {number[]} bins
 * @param {(row: number) => number} valueOf
 */
export function byRank(pools, bins, valueOf) {
  /** @type {Map<number, number>} */
  const sums = new Map();
  bins.forEach((bin, row) => {
    const value = pools.weight(row) && valueOf(row);
    if (value) sums.set(bin, (sums.get(bin) ?? 0) + value);
  });
  return (/** @type {number} */ rank) => (sums.get(pools.binOf(rank)) ?? 0) / pools.members(pools.binOf(rank));
}
