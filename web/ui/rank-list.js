// Reads and writes lists of ranks: "0,4-7", "0-62:2" for every second one, and "!3" for all but 3.

/**
 * Returns 1 for each listed rank, or says what is wrong.
 * @param {string} text
 * @param {number} size
 * @returns {Uint8Array | string}
 */
export function parseRanks(text, size) {
  const items = text.replace(/\s*([-:])\s*/g, "$1").replace(/!\s+/g, "!").split(/[\s,]+/).filter(Boolean);
  const left = (/** @type {string} */ item) => item.startsWith("!");
  const has = new Uint8Array(size).fill(items.every(left) ? 1 : 0);
  for (const item of [...items.filter((each) => !left(each)), ...items.filter(left)]) {
    const match = /^!?(\d+)(?:-(\d+)(?::([1-9]\d*))?)?$/.exec(item);
    if (!match) return `"${item}" is not a rank or a range. Write ranks as 0,4-7, or !3 for all but rank 3.`;
    const [first, last, step] = [match[1], match[2] ?? match[1], match[3] ?? 1].map(Number);
    if (last < first) return `The range ${item} runs backwards. Write ${last}-${first}.`;
    if (last >= size) return `There is no rank ${last}: ${size === 1 ? "the job has only rank 0" : `the job's ranks are 0 to ${size - 1}`}.`;
    for (let rank = first; rank <= last; rank += step) has[rank] = left(item) ? 0 : 1;
  }
  return has;
}

/**
 * @param {number[]} ranks in any order
 */
export function listRanks(ranks) {
  const sorted = [...ranks].sort((a, b) => a - b);
  const items = [];
  for (let i = 0; i < sorted.length; i++) {
    const step = sorted[i + 1] - sorted[i];
    let last = i;
    while (sorted[last + 1] - sorted[last] === step) last++;
    if (last - i >= (step === 1 ? 1 : 4)) {
      items.push(`${sorted[i]}-${sorted[last]}${step === 1 ? "" : `:${step}`}`);
      i = last;
    } else items.push(String(sorted[i]));
  }
  return items.join(",");
}

/**
 * Writes "rank 3" or "ranks 0, 4-7", and cuts a long list short.
 * @param {number[]} ranks
 */
export function nameRanks(ranks) {
  const items = listRanks(ranks).split(",");
  return `rank${ranks.length === 1 ? "" : "s"} ${items.slice(0, 6).join(", ")}${items.length > 6 ? ", …" : ""}`;
}
