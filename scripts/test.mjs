// npm test -- [SUITE...] [--all] [--no-build] [FILE...] builds, then runs each suite on its server. RIREKI_TEST_DB
// names a server that is already running, as a --db URL with {} for a fresh schema.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { parseArgs } from 'node:util';
import { glob } from 'tinyglobby';
import { SUITES } from './suites.mjs';

process.chdir(new URL('..', import.meta.url).pathname);
const { values, positionals } = parseArgs({
  options: { all: { type: 'boolean' }, 'no-build': { type: 'boolean' } },
  allowPositionals: true,
});
const chosenFiles = positionals.filter((word) => word.endsWith('.ts'));
const names = positionals.filter((word) => !chosenFiles.includes(word));
const unknown = names.find((name) => !Object.hasOwn(SUITES, name));
if (unknown) {
  console.error(`There is no suite ${unknown}. There are: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(2);
}

async function succeeds(args, env = process.env) {
  const [code] = await once(spawn(process.execPath, args, { stdio: 'inherit', env }), 'exit');
  return code === 0;
}

async function serve(name) {
  const server = spawn('scripts/serve', [name], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  for await (const url of createInterface({ input: server.stdout })) {
    return { url, stop: () => server.kill() && ended };
  }
  throw new Error(`scripts/serve ${name} did not start.`);
}

/** A suite that runs no test, or skips one, has not passed. */
async function passes(name) {
  const suite = SUITES[name];
  const files = chosenFiles.length
    ? chosenFiles
    : (await glob([...suite.files, ...((values.all && suite.all) || [])])).sort();
  if (!files.length) throw new Error(`The ${name} suite has no test files.`);
  const server = suite.server && !process.env[suite.variable] ? await serve(suite.server) : undefined;
  const folder = mkdtempSync(join(tmpdir(), 'rireki-report-'));
  try {
    const report = join(folder, 'report.tap');
    const reporters = ['spec', 'tap'].flatMap((format) => [
      `--test-reporter=${format}`,
      `--test-reporter-destination=${format === 'tap' ? report : 'stdout'}`,
    ]);
    const { RIREKI_DB, RIREKI_TEST_DB, ...env } = process.env;
    if (values.all) env.RIREKI_TEST_ALL = 'yes';
    if (suite.server) env[suite.variable] = server?.url ?? process.env[suite.variable];
    const concurrency = `--test-concurrency=${suite.concurrency ?? 2}`;
    const passed = await succeeds(['--import', 'tsx', '--test', concurrency, ...reporters, ...files], env);
    const isComplete = /^# skipped 0$/m.test(readFileSync(report, 'utf8'));
    if (!isComplete) console.error(`The ${name} suite skipped tests.`);
    return passed && isComplete;
  } finally {
    rmSync(folder, { recursive: true, force: true });
    await server?.stop();
  }
}

let passed = values['no-build'] || (await succeeds(['scripts/build.mjs', '--no-types']));
for (const name of names.length ? names : ['duckdb']) passed &&= await passes(name);
process.exitCode = passed ? 0 : 1;
