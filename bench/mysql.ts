import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import mysql from 'mysql2/promise';
import pg from 'pg';
import { type Bench, medians, ROOT, ratio, type Timing, timeRireki } from './measure.ts';

const CHANGES_PER_TRANSACTION = 10;
const CHANGES_PER_KEY = 5;

interface Server {
  url: string;
  run(statements: string): Promise<unknown>;
}

async function withServer<T>(name: string, work: (server: Server) => Promise<T>): Promise<T> {
  const server = spawn(`${ROOT}scripts/serve`, [name], { stdio: ['ignore', 'pipe', 'inherit'] });
  const ended = once(server, 'exit');
  try {
    for await (const line of createInterface({ input: server.stdout })) {
      const url = line.replace('{}', 'public');
      const client =
        name === 'postgres' ? new pg.Client(url) : await mysql.createConnection({ uri: url, multipleStatements: true });
      await client.connect();
      const run = (statements: string) =>
        client instanceof pg.Client ? client.query(statements) : client.query(statements);
      return await work({ url, run }).finally(() => client.end());
    }
    throw new Error(`scripts/serve ${name} did not start.`);
  } finally {
    server.kill();
    await ended;
  }
}

/** A query of the numbers `n` from 0 up to `count`, which is at most a million, that every server can run. */
function numbers(count: number): string {
  const thousand = Array.from({ length: 1000 }, (_, n) => `select ${n} as n`).join(' union all ');
  return `(select high.n * 1000 + low.n as n from (${thousand}) as high, (${thousand}) as low
    where high.n < ${count / 1000} order by 1) as numbers`;
}

/** Both servers hold the same table, in which one row in a hundred changes each day. */
async function dailyExtract({ folder, quick, record }: Bench, servers: [Server, Server]): Promise<void> {
  const rows = quick ? 20_000 : 1_000_000;
  let day = 1;
  const loads = servers.map(({ url }, at) => () => {
    const words = ['load', 'bids', 'table:bids', '--key=id', '--time=updated_at', `--as-of=2024-01-0${day}`];
    return timeRireki([...words, '--source-db', url, '--db', join(folder, `${at}.duckdb`), '--format=jsonl']);
  });
  for (const [at, { run }] of servers.entries()) {
    await run(`
      create table bids (id bigint primary key, max_cpc bigint, status varchar(20), name varchar(40), budget decimal(12,2),
        is_active ${at ? 'boolean' : 'bit(1)'}, updated_at ${at ? 'timestamp' : 'datetime'});
      insert into bids select n, n % 1000, concat('status ', n % 5), concat('name ', n * 7919.0 * 104729 * 1299709),
        n % 9973 / 7.0, n % 2 = 0, timestamp '2023-12-31 23:00:00' from ${numbers(rows)}`);
    await loads[at]?.();
  }
  async function nextDay() {
    const change = `update bids set max_cpc = max_cpc + 1, updated_at = '2024-01-0${day} 23:00:00' where id % 100 = ${day++}`;
    for (const { run } of servers) await run(change);
    await servers[1].run('vacuum analyze');
    return { seconds: 0 } as Timing;
  }
  const [, ours, baseline] = (await medians(quick ? 1 : 5, [nextDay, ...loads])) as [Timing, Timing, Timing];
  for (const { stdout } of [ours, baseline]) assert.equal(JSON.parse(stdout).changed, rows / 100);
  const work = `MySQL to DuckDB: daily extract of ${rows.toLocaleString('en-US')} rows`;
  const figure = ratio(`${work}, against PostgreSQL to DuckDB`, ours, baseline, 1.5);
  const cpu = `${ours.cpuSeconds.toFixed(2)} s of CPU against ${baseline.cpuSeconds.toFixed(2)} s`;
  record({ ...figure, detail: `${figure.detail}; ${cpu}` });
  record({ work: `${work}, peak memory`, value: ours.megabytes, unit: 'MB', atMost: 600 });
}

async function backlog({ folder: cwd, quick, record }: Bench, name: string, { url, run }: Server): Promise<void> {
  const count = quick ? 10_000 : 500_000;
  const keys = count / CHANGES_PER_KEY;
  const config = { tables: { items: { source: { replication: { database: url, table: 'items' } } } } };
  writeFileSync(join(cwd, 'rireki.yaml'), JSON.stringify(config));
  rmSync(join(cwd, 'rireki.duckdb'), { force: true });
  await run(`
    create table items (id int primary key, name text, status text, price decimal(10, 2));
    insert into items select n, concat('item ', n), 'active', 0 from ${numbers(keys)};
    create procedure change_items() begin
      declare low int default 0;
      while low < ${count} do
        update items set price = price + 1 where id between low % ${keys} and low % ${keys} + ${CHANGES_PER_TRANSACTION - 1};
        set low = low + ${CHANGES_PER_TRANSACTION};
      end while;
    end`);
  const catchUp = () => timeRireki(['follow', '--once', '--format', 'jsonl'], { cwd });
  await catchUp();
  await run('call change_items()');
  const { seconds, cpuSeconds, megabytes, stdout } = await catchUp();
  const lines = stdout.trim().split('\n');
  assert.equal(
    lines.reduce((sum, line) => sum + JSON.parse(line).rows, 0),
    count,
  );
  const detail = `${count.toLocaleString('en-US')} in ${seconds.toFixed(1)} s, ${cpuSeconds.toFixed(1)} s of CPU, ${Math.round(megabytes)} MB`;
  record({ work: `Changes from ${name}'s binlog`, value: count / seconds, unit: 'a second', atLeast: 20_000, detail });
}

export async function run(bench: Bench): Promise<void> {
  await withServer('mysql', async (source) => {
    await backlog(bench, 'MySQL', source);
    await withServer('postgres', (baseline) => dailyExtract(bench, [source, baseline]));
  });
  await withServer('mariadb', (source) => backlog(bench, 'MariaDB', source));
}
