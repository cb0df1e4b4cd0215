// Reads and writes lists of ranks: "0,4-7", "0-62:2" for every second one, and "!3" for all but 3.
// web/testdata/rank-lists.json holds this parser and the command line's to one grammar.

/**
 * Returns 1 for each listed rank, or says what is wrong. No text at all stands for every rank.
 * @param {string} text
 * @param {number} size
 * @returns {Uint8Array | string}
 */
export function parseRanks(text, size) {
  const items = text.trim() === "" ? [] : text.split(",").map((item) => item.trim());
  const excludes = (/** @type {string} */ item) => item.startsWith("!");
  const has = new Uint8Array(size).fill(items.every(excludes) ? 1 : 0);
  for (const item of [...items.filter((each) => !excludes(each)), ...items.filter(excludes)]) {
    const match = /^!?\s*(\d+)(?:\s*-\s*(\d+)(?:\s*:\s*([1-9]\d*))?)?$/.exec(item);
    if (!match) return `"${item}" is not a rank or a range. Write ranks as 0,4-7, or !3 for all but rank 3.`;
    const [first, end, step] = [match[1], match[2] ?? match[1], match[3] ?? 1].map(Number);
    if (end < first) return `The range ${item} runs backwards. Write ${end}-${first}.`;
    const last = end - ((end - first) % step);
    if (last >= size && !excludes(item)) return `There is no rank ${last}: ${size === 1 ? "the job has only rank 0" : `the job's ranks are 0 to ${size - 1}`}.`;
    for (let rank = first; rank <= last && rank < size; rank += step) has[rank] = excludes(item) ? 0 : 1;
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
