import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createWriteStream, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { pipeline } from 'node:stream/promises';
import { setTimeout } from 'node:timers/promises';
import pg from 'pg';
import { debeziumLines, EVENTS_PER_KEY, type Stream } from './debezium.ts';
import { type Bench, type Figure, medians, ROOT, type Timing, timeRireki } from './measure.ts';

const CHANGES_PER_TRANSACTION = 10;

function detailOf(count: number, { seconds, cpuSeconds, megabytes }: Timing): string {
  return `${count.toLocaleString('en-US')} in ${seconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(megabytes)} MB`;
}

function expectRows({ stdout }: Timing, count: number): void {
  const loaded = stdout
    .trim()
    .split('\n')
    .reduce((sum, line) => sum + JSON.parse(line).rows, 0);
  if (loaded !== count) throw new Error(`${loaded} events were loaded, not ${count}.`);
}

async function fromFile(
  { folder, quick, record }: Bench,
  stream: Stream,
  figure: Pick<Figure, 'work' | 'atLeast'>,
): Promise<void> {
  const count = quick ? 20_000 : 1_000_000;
  const [file, database] = [join(folder, 'events.jsonl'), join(folder, 'file.duckdb')];
  await pipeline(debeziumLines(count, stream), createWriteStream(file));
  async function load(): Promise<Timing> {
    rmSync(database, { force: true });
    return timeRireki([
      'load',
      'items',
      file,
      '--input',
      'debezium',
      '--key',
      'id',
      '--db',
      database,
      '--format',
      'jsonl',
    ]);
  }
  const [timing] = (await medians(quick ? 1 : 5, [load])) as [Timing];
  expectRows(timing, count);
  const detail = `${detailOf(count, timing)}; a file of ${Math.round(statSync(file).size / 1e6)} MB`;
  record({
    ...figure,
    value: count / timing.seconds,
    unit: 'a second',
    detail,
  });
}

async function backlog({ folder: cwd, quick, record }: Bench, source: pg.Client): Promise<void> {
  const count = quick ? 10_000 : 500_000;
  const keys = count / EVENTS_PER_KEY;
  await source.query(`
    create table items (id int primary key, name text, status text, price numeric(10, 2));
    insert into items select id, 'item ' || id, 'active', 0 from generate_series(0, ${keys - 1}) as id`);
  const catchUp = () => timeRireki(['follow', '--once', '--format', 'jsonl'], { cwd });
  await catchUp();
  await source.query(`do $$ begin
    for low in 0..${count - 1} by ${CHANGES_PER_TRANSACTION} loop
      update items set price = price + 1 where id between low % ${keys} and low % ${keys} + ${CHANGES_PER_TRANSACTION - 1};
      commit;
    end loop; end $$`);
  await source.query('checkpoint');
  const timing = await catchUp();
  expectRows(timing, count);
  const detail = detailOf(count, timing);
  record({
    work: "Changes from PostgreSQL's log",
    value: count / timing.seconds,
    unit: 'a second',
    atLeast: 20_000,
    detail,
  });
}

/** From just before a commit until `follow` reports the load that holds it. Some commits come right after a load. */
async function latency({ folder: cwd, quick, record }: Bench, source: pg.Client): Promise<void> {
  const follow = spawn(process.execPath, [`${ROOT}dist/cli.cjs`, 'follow'], {
    cwd,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const ended = once(follow, 'exit');
  const loads = createInterface({ input: follow.stdout })[Symbol.asyncIterator]();
  const delays: number[] = [];
  try {
    for (let round = 0; round <= (quick ? 2 : 20); round++) {
      await setTimeout((round % 4) * 300);
      const started = performance.now();
      await source.query(`update items set price = price + 1 where id = ${round}`);
      if ((await loads.next()).done) throw new Error('follow ended early.');
      // The first round waits for the process to start.
      if (round) delays.push((performance.now() - started) / 1000);
    }
  } finally {
    follow.kill();
    await ended;
  }
  delays.sort((a, b) => a - b);
  const detail = `the slowest of ${delays.length}; median ${delays[delays.length >> 1]?.toFixed(2)} s`;
  record({
    work: 'From a commit until it is in the history',
    value: Math.max(...delays),
    unit: 's',
    atMost: 2,
    detail,
  });
}

async function fromPostgres(bench: Bench): Promise<void> {
  const server = spawn(`${ROOT}scripts/serve`, ['postgres'], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  try {
    const { value: url } = await createInterface({ input: server.stdout })[Symbol.asyncIterator]().next();
    if (!url) throw new Error('PostgreSQL did not start.');
    const database = String(url).replace('{}', 'public');
    const config = { tables: { items: { source: { replication: { database, table: 'items' } } } } };
    writeFileSync(join(bench.folder, 'rireki.yaml'), JSON.stringify(config));
    const source = new pg.Client(database);
    await source.connect();
    await backlog(bench, source)
      .then(() => latency(bench, source))
      .finally(() => source.end());
  } finally {
    server.kill();
    await ended;
  }
}

export async function run(bench: Bench): Promise<void> {
  await fromFile(bench, {}, { work: 'Debezium events from a file', atLeast: 100_000 });
  await fromFile(bench, { isUntidy: true }, { work: 'The same, with idle updates and keys created again' });
  await fromFile(bench, { hasSchema: true }, { work: 'The first, with a schema around each event' });
  await fromPostgres(bench);
}
