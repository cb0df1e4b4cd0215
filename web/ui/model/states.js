// Adds up the threads' time by state.
import { byRank, poolsOf } from "./pools.js";

/**
 * Returns the seconds of the chosen ranks and threads in each state, in all and by rank.
 * @param {Data} data
 * @param {page.States} states
 * @param {Choice} choice
 */
export function stateTimes(data, { keys, time }, choice) {
  const pools = poolsOf(data, choice, time);
  const all = keys.map(() => 0);
  time.state.forEach((state, row) => (all[state] += pools.weight(row) * time.seconds[row]));
  /** @returns {{rank: number, seconds: number[]}[]} */
  const ofRanks = () => {
    const shares = keys.map((_, state) => byRank(pools, time.bin, (row) => (time.state[row] === state ? time.seconds[row] : 0)));
    return choice.ranks.map((rank) => ({ rank, seconds: shares.map((shareOf) => shareOf(rank)) })).filter((row) => row.seconds.some(Boolean));
  };
  return { pools, all, ofRanks };
}
