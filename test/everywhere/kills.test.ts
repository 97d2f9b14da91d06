import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from '../../src/index.ts';
import { engineName, folderWith, freshDatabase, onEngine } from '../support/database.ts';
import { lines, verified } from '../support/stores.ts';

const ROWS = onEngine({ duckdb: 10_000, postgres: 5000, other: 50 });
const KILLS = onEngine({ duckdb: 6, postgres: 6, other: 3 });
/** BigQuery runs all the writes as one job, which a kill cannot divide. Trino runs those to the vault side by side. */
const FATAL_WRITES = onEngine({ bigquery: [], trino: [1], other: [1, 2, 4] });

/** A process that loads its stdin with the built library, and prints each step. It kills itself after its `fatalWrite`th write. */
const LOADER = `
  import { open } from ${JSON.stringify(new URL('../../dist/index.js', import.meta.url).href)};
  const [database, asOf, fatalWrite] = process.argv.slice(1);
  let writes = 0;
  const store = await open(database, {
    onProgress: ({ step }) => console.log(step),
    onSql({ step }) {
      if (!/^(insert|update|delete|merge) /.test(step) || /rireki_(work|lock)/.test(step)) return;
      if (++writes === Number(fatalWrite)) process.kill(process.pid, 'SIGKILL');
    },
  });
  await store.table('t', { key: 'id', input: 'csv' }).load('-', { asOf });
  await store.close();`;

/** Every key changes every day. */
const extractOf = (day) => `id,v\n${Array.from({ length: ROWS }, (_, id) => `${id},${day}\n`).join('')}`;

function withShortLease(database) {
  if (!['bigquery', 'trino'].includes(engineName)) return database;
  const url = new URL(database);
  url.searchParams.set('lease', '8s');
  return url.href;
}

/** Kills the load once it has been writing for `delay` milliseconds. Gives how long it wrote, until it ended. */
async function load(database, temporary, day, delay, fatalWrite = 0) {
  const words = [
    '--input-type=module',
    '--eval',
    LOADER,
    database,
    `2024-01-${String(day).padStart(2, '0')}`,
    fatalWrite,
  ];
  const child = spawn(process.execPath, words.map(String), {
    env: { ...process.env, TMPDIR: temporary },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const ended = once(child, 'exit');
  child.stdin.end(extractOf(day));
  for await (const step of createInterface({ input: child.stdout })) if (step === 'writing') break;
  child.stdout.resume();
  const started = performance.now();
  if (delay !== undefined) await sleep(delay).then(() => child.kill('SIGKILL'));
  const [status, signal] = await ended;
  assert.ok(signal === 'SIGKILL' || (status === 0 && !fatalWrite), `status ${status}, signal ${signal}`);
  return performance.now() - started;
}

async function assertHolds(store, loads) {
  await verified(store);
  const expected = Array.from({ length: loads }, (_, at) => `${at + 1},${ROWS},${ROWS}`);
  for (const [name, key] of loads ? Object.entries({ t_history: 'id', sat_t: 'hash_key' }) : []) {
    const query = `select v, count(*) as all_rows, count(distinct ${key}) as all_keys from ${name} group by v order by v`;
    assert.deepEqual(await lines(store.sql(query)), expected, name);
  }
}

/** Checks that the table holds exactly the loads that its log names, and gives their number. */
async function wholeLoads(database) {
  const store = await open(database);
  const logged = async () => (await store.log().toArray()).length;
  try {
    let loads = await logged();
    await assertHolds(store, loads).catch(async (error) => {
      // A commit that the server already has goes on without its client, and may end between these reads.
      if ((await logged()) !== ++loads) throw error;
      await assertHolds(store, loads);
    });
    return loads;
  } finally {
    await store.close();
  }
}

test('loads that are killed while they write lose nothing and double nothing, and leave no files', async (context) => {
  const [database, temporary] = [withShortLease(freshDatabase()), folderWith()];
  await load(database, temporary, 1, 0);
  assert.notDeepEqual(readdirSync(temporary), [], 'a killed load leaves its copy of stdin');
  let [loads, writing] = [await wholeLoads(database), 0];
  while (loads < 2) writing = await load(database, temporary, ++loads);
  const outcomes = [];
  for (let kill = 0; kill < KILLS; kill++) {
    await load(database, temporary, loads + 1, (writing * (kill + 0.5)) / KILLS);
    const found = await wholeLoads(database);
    assert.ok(found === loads || found === loads + 1, `${found} loads after ${loads}`);
    outcomes.push(found === loads ? 'before' : 'after');
    loads = found;
  }
  context.diagnostic(outcomes.join(' '));
  // Timed kills could all miss the writes. These cannot: each comes when some of the load's writes have run, and not all.
  for (const fatalWrite of FATAL_WRITES) {
    await load(database, temporary, loads + 1, undefined, fatalWrite);
    assert.equal(await wholeLoads(database), loads, `after a kill at write ${fatalWrite}`);
  }
  await load(database, temporary, loads + 1);
  assert.equal(await wholeLoads(database), loads + 1);
  assert.deepEqual(readdirSync(temporary), []);
});
