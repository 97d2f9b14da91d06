/** How the random tests are run. `npm run fuzz` finds them by their calls of `check` and `seeded`. */
import fc from 'fast-check';
import { engineName, onEngine } from './database.ts';

/**
 * fast-check's parameters for a number of runs from a fixed seed. RIREKI_TEST_RUNS overrides the number, and
 * RIREKI_TEST_SEED the seed (`random` gives a new one each time, which a failure prints).
 */
export function seeded(runs, seed = 20240101) {
  const { RIREKI_TEST_RUNS, RIREKI_TEST_SEED = String(seed), RIREKI_TEST_SHRINK } = process.env;
  return {
    numRuns: Number(RIREKI_TEST_RUNS ?? runs),
    ...(RIREKI_TEST_SEED !== 'random' && { seed: Number(RIREKI_TEST_SEED) }),
    includeErrorInReport: true,
    endOnFailure: RIREKI_TEST_SHRINK === 'no',
  };
}

/** Checks a property for as many runs as suit the engine under test. */
export function check(runs, ...arbitrariesAndProperty) {
  return fc.assert(fc.asyncProperty(...arbitrariesAndProperty), {
    ...seeded(onEngine(runs)),
    // By default the first runs are tiny, and a slow engine would get no others.
    unbiased: true,
    // Shrinking takes hundreds of loads, which is too slow on a server.
    ...(engineName !== 'duckdb' && { endOnFailure: true }),
  });
}
