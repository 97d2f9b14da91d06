import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { grouped } from '../src/model/words.ts';
import type { Reply } from '../src/viewer/replies.ts';
import { dateOf, writeExtract } from './data.ts';
import { DEFINITION, load } from './histories.ts';
import { type Bench, medians, ROOT } from './measure.ts';

const DAYS = 10;
/** The page shows its rows without waiting for this, so it has no target. */
const LATER = 'the count that follows those rows';

/** Times each view's request, which opens the database afresh, as every request of the page does. */
async function timeViews(bench: Bench, url: string, keys: number): Promise<void> {
  async function ask(path: string) {
    const started = performance.now();
    const reply = (await (await fetch(url + path)).json()) as Reply;
    assert.equal(reply.error, undefined);
    return { seconds: (performance.now() - started) / 1000, reply };
  }
  const entries = (await ask('loads.json?table=t')).reply.table?.entries ?? [];
  const after = (loadId: number) => `known-at=${encodeURIComponent(entries[loadId - 1]?.time ?? '')}`;
  const key = Math.floor(keys * 0.777777);
  /** Each with its request and, where it is known, how many rows it must find. */
  const views: [string, string, number?][] = [
    ['tables', 'tables.json'],
    ['loads', 'loads.json?table=t', DAYS],
    ["a daily load's page", `load.json?table=t&load=${DAYS}`],
    ['time travel', `rows.json?table=t&at=${dateOf(5)}`, keys],
    ['time travel, last page', `rows.json?table=t&page=${keys / 50}`, keys],
    ['time travel, as known a load ago', `rows.json?table=t&${after(DAYS - 1)}`],
    [`time travel, as known ${DAYS - 1} loads ago`, `rows.json?table=t&${after(1)}`],
    [LATER, `rows.json?table=t&${after(1)}&counted`, keys],
    ['search for a word that every row has', 'rows.json?table=t&search=Example', keys],
    ['search for a number', `rows.json?table=t&search=${key}`],
    [`changes over ${DAYS - 1} days`, `changes.json?table=t&from=${dateOf(1)}`],
    ['one key', `key.json?table=t&key=${key}`],
    [`one key, as known ${DAYS - 1} loads ago`, `key.json?table=t&key=${key}&${after(1)}`],
    ['model', 'model.json'],
  ];
  const timings = await medians(
    bench.quick ? 1 : 3,
    views.map(([, path]) => ask.bind(null, path)),
  );
  for (const [at, { seconds, reply }] of timings.entries()) {
    const [name, , total] = views[at] ?? [];
    if (total) assert.equal((reply as Reply<'rows'>).content?.counts.total, total, name);
    bench.record({
      work: `Viewer on ${grouped(keys)} keys: ${name}`,
      value: seconds,
      unit: 's',
      atMost: name === LATER ? undefined : 1,
    });
  }
}

export async function run(bench: Bench): Promise<void> {
  const keys = bench.quick ? 10_000 : 1_000_000;
  const database = `${bench.folder}/viewer.duckdb`;
  for (let day = 1; day <= DAYS; day++) {
    const extract = await writeExtract(bench.folder, day, keys);
    await load(database, extract, ...DEFINITION);
    rmSync(extract);
  }
  const viewer = spawn(process.execPath, [`${ROOT}dist/cli.cjs`, 'ui', '--db', database, '--port', '0', '--quiet'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(viewer, 'exit');
  try {
    const [printed] = await Promise.race([once(viewer.stdout, 'data'), ended]);
    await timeViews(bench, String(printed).trim(), keys);
  } finally {
    viewer.kill();
    await ended;
  }
}
