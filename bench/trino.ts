/** A first and a daily load of a table in the cluster, with what Trino says that they read and shuffled. */
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { type Address, parseAddress } from '../src/engines/trino/address.ts';
import { Client } from '../src/engines/trino/client.ts';
import { grouped } from '../src/model/words.ts';
import { type Bench, ROOT, timeRireki } from './measure.ts';

interface Query {
  queryId: string;
  query: string;
  session: { source?: string; schema?: string };
  queryStats: Record<string, number | string>;
}

const UNITS: Record<string, number> = {
  B: 1,
  kB: 2 ** 10,
  MB: 2 ** 20,
  GB: 2 ** 30,
  TB: 2 ** 40,
  ns: 1e-9,
  us: 1e-6,
  ms: 1e-3,
  s: 1,
  m: 60,
  h: 3600,
};

/** Trino writes sizes and durations as `12MB` or `1.5s`. */
function amount(written: number | string | undefined): number {
  const [, count, unit = 'B'] = /^([\d.]+)(\D+)?$/.exec(String(written)) ?? [];
  return Number(count) * (UNITS[unit] ?? Number.NaN);
}

async function served(): Promise<{ url: string; stop(): void }> {
  const server = spawn(`${ROOT}scripts/serve`, ['trino', '--large'], { stdio: ['ignore', 'pipe', 'inherit'] });
  for await (const url of createInterface({ input: server.stdout })) return { url, stop: () => server.kill() };
  throw new Error('scripts/serve trino did not start.');
}

async function fromCoordinator<T>({ origin, user }: Address, path: string): Promise<T> {
  return (await fetch(`${origin}/v1/${path}`, { headers: { 'X-Trino-User': user } })).json() as T;
}

/** On the second day, 1% of the rows have changed, 0.1% are new and 0.1% are gone. */
function extract(keys: number, day: 1 | 2): string {
  const changed = day === 2 ? 'id % 100 = 7' : 'false';
  const thousands = (keys + (day === 2 ? keys / 1000 : 0)) / 1000;
  return `
    select id as user_id, (id * 7919 + if(${changed}, 1, 0)) % 500 as max_cpc,
      element_at(array['active', 'paused', 'ended'], id % 3 + 1) as status, to_hex(xxhash64(to_big_endian_64(id))) as campaign,
      if(${changed}, timestamp '2024-01-01 12:00:00', timestamp '2023-01-01 00:00:00' + id % 31536000 * interval '1' second) as updated_at
    from (
      select (high * 1000 + middle) * 1000 + low as id
      from unnest(sequence(0, ${Math.floor(thousands / 1000)})) as highs (high), unnest(sequence(0, 999)) as middles (middle),
        unnest(sequence(0, 999)) as lows (low)
      where high * 1000 + middle < ${thousands})
    where ${day === 2 ? `id % 1000 <> 3 or id >= ${keys}` : 'true'}`;
}

async function measure(bench: Bench, url: string): Promise<void> {
  const keys = bench.quick ? 1_000_000 : 10_000_000;
  const address = parseAddress(url);
  const client = new Client(address);
  const queries = () => fromCoordinator<Query[]>(address, 'query');
  await client.rows(`create schema ${address.schema}`);
  for (const day of [1, 2] as const) {
    await client.rows(`create table day_${day} as ${extract(keys, day)}`);
    const earlier = new Set((await queries()).map(({ queryId }) => queryId));
    const load = [
      'load',
      'bids',
      `table:day_${day}`,
      '--key',
      'user_id',
      '--time',
      'updated_at',
      '--as-of',
      `2024-01-0${day}`,
    ];
    const { seconds, megabytes, stdout } = await timeRireki([...load, '--db', url, '--format', 'json']);
    const [{ changed, removed, new: added }] = [JSON.parse(stdout)].flat();
    const expected = day === 1 ? [0, 0, keys] : [keys / 100, keys / 1000, keys / 1000];
    if (`${[changed, removed, added]}` !== `${expected}`) throw new Error(`The load's counts are wrong: ${stdout}`);

    const ours = (await queries()).filter(
      ({ queryId, session }) => !earlier.has(queryId) && session.schema === address.schema,
    );
    const statements = await Promise.all(
      ours.map(({ queryId }) => fromCoordinator<Query>(address, `query/${queryId}`)),
    );
    const total = (name: string) => statements.reduce((sum, { queryStats }) => sum + amount(queryStats[name]), 0);
    const work = `Trino: ${day === 1 ? 'first' : 'daily'} load of ${grouped(keys)} rows`;
    const detail = `${statements.length} statements; ${Math.round(total('totalCpuTime'))} s of CPU in their tasks; ${Math.round(megabytes)} MB in our process`;
    bench.record({ work, value: seconds, unit: 's', detail });
    for (const [what, prefix] of [
      ['read', 'physicalInput'],
      ['shuffled', 'internalNetworkInput'],
    ]) {
      const rows = `${grouped(total(`${prefix}Positions`))} rows`;
      bench.record({ work: `${work}: ${what}`, value: total(`${prefix}DataSize`) / 1e6, unit: 'MB', detail: rows });
    }
    bench.record({
      work: `${work}: rows read`,
      value: total('physicalInputPositions') / keys,
      unit: 'times the table',
    });
    bench.record({ work: `${work}: written`, value: total('physicalWrittenDataSize') / 1e6, unit: 'MB' });
    const peak = Math.max(...statements.map(({ queryStats }) => amount(queryStats.peakUserMemoryReservation)));
    bench.record({ work: `${work}: peak memory of a statement`, value: peak / 1e6, unit: 'MB' });
  }
}

/** RIREKI_TEST_DB may name a cluster that is already running, as for the tests. */
export async function run(bench: Bench): Promise<void> {
  const running = process.env.RIREKI_TEST_DB;
  const server = running?.startsWith('trino:') ? { url: running, stop() {} } : await served();
  await measure(bench, server.url.replace('{}', `bench_${Date.now()}`)).finally(server.stop);
}
