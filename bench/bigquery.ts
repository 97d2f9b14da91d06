/** What loads of a 1 GiB table are billed, by the stand-in's meter. It loads 500 rows, and scales the bytes read. */
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { billedAtScale } from '../scripts/servers/bigquery/minimums.ts';
import { open } from '../src/index.ts';
import { raw } from '../src/sql/fragment.ts';
import { openEngine } from '../src/store/engines.ts';
import { type Bench, ROOT } from './measure.ts';

const ROWS = 500;
const GIBIBYTE = 2 ** 30;
const OPEN = "datetime '2999-12-31 23:59:59'";
const VALUES = ['max_cpc', 'status', 'budget', 'note'];
const minute = (load: number) => `datetime_add(datetime '2024-01-01', interval ${load} minute)`;

/** A row has 50 bytes and its note. */
function rowsFor(from: number, to: number, load: number, rowBytes: number): string {
  return `
    select n as id, mod(n * 7919, 500) as max_cpc, 'active' as status, cast(n as numeric) as budget,
      rpad(cast(n as string), ${rowBytes - 50}, '.') as note, ${minute(load)} as updated_at
    from unnest(generate_array(${from}, ${to})) as n`;
}

/** One row in a hundred is touched: one leaves, one is new, and three change. */
function changesOf(load: number, rowBytes: number): string {
  return `
    delete from bids where id = ${ROWS - load};
    update bids set max_cpc = max_cpc + 1, updated_at = ${minute(load)} where mod(id, 100) = ${load} and id < 300;
    insert into bids ${rowsFor(ROWS + load, ROWS + load, load, rowBytes)}`;
}

/** The usual transaction: find the new rows, close the old, insert. It takes only the newest extract, and checks nothing. */
function byHand(load: number): string {
  const differs = VALUES.map((name) => `bids.${name} is distinct from kept.${name}`).join(' or ');
  return `
    create table found as
    select coalesce(bids.id, kept.id) as id, ${VALUES.map((name) => `bids.${name}`)},
      coalesce(bids.updated_at, ${minute(load)}) as valid_from, bids.id is not null as is_present
    from bids full join (select * from by_hand where valid_to = ${OPEN}) as kept on kept.id = bids.id
    where bids.id is null or kept.id is null or ${differs};
    begin transaction;
    update by_hand as kept set valid_to = found.valid_from from found where kept.id = found.id and kept.valid_to = ${OPEN};
    insert into by_hand select * except (is_present), ${OPEN} from found where is_present;
    commit transaction;
    drop table found`;
}

async function measure({ record }: Bench, url: string, rowBytes: number): Promise<void> {
  const { hostname, pathname, searchParams } = new URL(url);
  const listing = `${searchParams.get('endpoint')}/bigquery/v2/projects/${hostname}/jobs?dataset=${pathname.slice(1)}`;
  const jobs = async () => ((await (await fetch(listing)).json()) as { jobs: [] }).jobs;
  const [engine, store] = await Promise.all([openEngine(url, { wait: 0, notice() {} }), open(url)]);
  const run = (script: string) => engine.write(raw(script));
  const settings = { key: 'id', time: 'updated_at' };
  const bids = store.table('bids', settings);
  const recent = store.table('recent', { ...settings, source: { table: 'bids', since: 'updated_at' } });

  /** The bill for some work, as a multiple of the source's size. */
  async function costOf(work: () => Promise<unknown>): Promise<number> {
    const before = (await jobs()).length;
    await work();
    return billedAtScale((await jobs()).slice(before), GIBIBYTE / (ROWS * rowBytes)) / GIBIBYTE;
  }
  const title = (work: string) => `BigQuery, rows of ${rowBytes} bytes: ${work}`;
  const note = (work: string, value: number) => record({ work: title(work), value, unit: 'times the source' });
  const noteSize = (work: string, value: number) => record({ work: title(work), value: value * 1024, unit: 'MiB' });

  const versions = `select id, ${VALUES}, updated_at as valid_from, ${OPEN} as valid_to from bids`;
  await run(`
    create table bids as ${rowsFor(1, ROWS, 0, rowBytes)};
    update bids set updated_at = datetime_sub(updated_at, interval id second) where true;
    create table by_hand partition by datetime_trunc(valid_to, month) as ${versions}`);
  note('first load', await costOf(() => bids.load('table:bids')));
  noteSize('not modified', await costOf(() => bids.load('table:bids')));
  await recent.load();
  noteSize('`since`, not modified', await costOf(() => recent.load()));
  await run('update bids set max_cpc = max_cpc where id = 1');
  note('modified, but nothing differs', await costOf(() => bids.load('table:bids')));
  note('`since`, modified, but nothing new', await costOf(() => recent.load()));

  await run(changesOf(1, rowBytes));
  note('1% changed', await costOf(() => bids.load('table:bids')));
  note('1% changed, by hand', await costOf(() => run(byHand(1))));
  note('1% changed, `since`', await costOf(() => recent.load()));
  const sizes = store.sql('select count(*) as versions from bids_history union all select count(*) from by_hand');
  assert.deepEqual(await sizes.toArray(), [{ versions: ROWS + 4 }, { versions: ROWS + 4 }]);

  await run(changesOf(2, rowBytes));
  await bids.load('table:bids');
  await run(changesOf(3, rowBytes));
  note('1% changed, and superseded rows are deleted', await costOf(() => bids.load('table:bids')));
  assert.deepEqual(await store.sql('select count(*) as n from latest_bids').toArray(), [{ n: ROWS + 3 }]);
  await Promise.all([engine.close(), store.close()]);
}

export async function run(bench: Bench): Promise<void> {
  const server = spawn(`${ROOT}scripts/serve`, ['bigquery'], { stdio: ['ignore', 'pipe', 'inherit'] });
  try {
    for await (const url of createInterface({ input: server.stdout })) {
      for (const rowBytes of [500, 100])
        await measure(bench, url.replace('{}', `rows_of_${rowBytes}`).replace('lease=5s', 'lease=5m'), rowBytes);
      return;
    }
    throw new Error('scripts/serve bigquery did not start.');
  } finally {
    server.kill();
  }
}
