import { distance } from 'fastest-levenshtein';

const lettersOf = (word: string) => [...word].sort().join('');

/** Swapping two letters takes two edits, but it is one slip of the fingers. */
function slipsBetween(a: string, b: string): number {
  return distance(a, b) - Number(a !== b && lettersOf(a) === lettersOf(b));
}

/** The candidate that `word` is probably a misspelling of. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const tolerance = Math.min(3, Math.ceil(word.length / 3));
  return candidates
    .filter((candidate) => Math.abs(candidate.length - word.length) <= tolerance)
    .map((candidate) => ({ candidate, slips: slipsBetween(word.toLowerCase(), candidate.toLowerCase()) }))
    .filter(({ slips }) => slips <= tolerance)
    .sort((a, b) => a.slips - b.slips)[0]?.candidate;
}
