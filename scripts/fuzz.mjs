// npm run fuzz -- [--minutes N] [--runs N] [FILE...] runs the random tests again and again, each time with a fresh seed.
// It prints each failure with the command that repeats it. RIREKI_TEST_DB names a server, as for `npm test`.
import { execFileSync, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { glob } from 'tinyglobby';
import { SUITES } from './suites.mjs';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
const { values, positionals } = parseArgs({
  options: { minutes: { type: 'string', default: '10' }, runs: { type: 'string' } },
  allowPositionals: true,
});
if (!(Number(values.minutes) > 0) || !/^[1-9]\d*$/.test(values.runs ?? '1')) {
  console.error('--minutes must be a number above 0, and --runs a whole number above 0.');
  process.exit(2);
}

/** The test files of the chosen engine that make random inputs. */
async function randomTests() {
  const server = process.env.RIREKI_TEST_DB;
  const suite = SUITES[server ? new URL(server).protocol.replace(/(ql)?:$/, '') : 'duckdb'];
  const files = await glob([...suite.files, ...(suite.all ?? [])]);
  return files.filter((file) => /\b(check|seeded)\(/.test(readFileSync(file, 'utf8'))).sort();
}

async function runOnce(file, variables) {
  // Shrinking a failure takes minutes, so it is left to the command that repeats it.
  const env = { ...process.env, ...variables, RIREKI_TEST_SHRINK: 'no' };
  const child = spawn(process.execPath, ['--import', 'tsx', '--test', '--test-reporter=spec', file], { env });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', (text) => (output += text));
  const [code] = await once(child, 'close');
  return { passed: code === 0, output };
}

execFileSync(process.execPath, ['scripts/build.mjs', '--no-types'], { stdio: 'inherit' });
const files = positionals.length ? positionals : await randomTests();
const deadline = Date.now() + Number(values.minutes) * 60_000;
const failures = [];
let rounds = 0;
while (Date.now() < deadline) {
  const file = files[rounds++ % files.length];
  const seed = randomInt(2 ** 31);
  const variables = { RIREKI_TEST_SEED: seed, ...(values.runs && { RIREKI_TEST_RUNS: values.runs }) };
  const { passed, output } = await runOnce(file, variables);
  console.log(`${passed ? 'ok    ' : 'FAILED'}  ${file}  seed ${seed}`);
  if (passed) continue;
  const assignments = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  failures.push(`${assignments.join(' ')} node --import tsx --test ${file}`);
  console.log(`${output}\nTo repeat it: ${failures.at(-1)}\n`);
}
console.log(`\nSeeds run: ${rounds}. Failed: ${failures.length}.`);
for (const command of failures) console.log(`  ${command}`);
process.exitCode = failures.length ? 1 : 0;
