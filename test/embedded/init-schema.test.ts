import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { parse } from 'yaml';
import { workplace } from '../support/cli.ts';

const SCHEMA = `
  create schema shop;
  create table shop.customers (name text, id int primary key, updated_at timestamp);
  create table shop."Order Lines, v1.2" (line int, "order" int, customer_id int references shop.customers, primary key ("order", line));
  create table shop.coupons (code text not null unique, giver_id int references shop.customers, taker_id int references shop.customers);
  create table shop.clicks (page text);
  create table shop.emails (address text unique);
  create view shop.names as select name from shop.customers;
  insert into shop.customers values ('a', 1, '2024-01-01');
  insert into shop."Order Lines, v1.2" values (1, 7, 1);`;

async function shop() {
  const { cwd, sh } = workplace({ 'conf/.keep': '' });
  const path = join(cwd, 'conf/rireki.yaml');
  const execute = (statement) => sh('rireki sql --write --db app.duckdb "$SQL"', { env: { SQL: statement } });
  await execute(SCHEMA);
  const init = async () => {
    await sh('rireki init --source-db app.duckdb --schema shop --config conf/rireki.yaml');
    return readFileSync(path, 'utf8');
  };
  return { sh, path, execute, init };
}

test("a schema's config runs as it is, and with its suggestions switched on", async () => {
  const { sh, path, init } = await shop();
  const text = await init();
  assert.deepEqual(parse(text).tables, {
    order_lines_v1_2: { key: ['order', 'line'], source: { table: 'shop."Order Lines, v1.2"' } },
    coupons: { key: 'code', source: { table: 'shop.coupons' } },
    customers: { key: 'id', source: { table: 'shop.customers' } },
  });
  for (const reason of [
    /clicks is left out: .*no key/,
    /emails is left out: .*may be null/,
    /names is left out: it is a view/,
  ]) {
    assert.match(text, reason);
  }
  const { stdout } = await sh('rireki run --config conf/rireki.yaml --format json');
  assert.deepEqual([...new Set(JSON.parse(stdout).map(({ status, as_of }) => `${status} ${as_of}`))].length, 1);

  writeFileSync(path, text.replace(/^ {4}# /gm, '    '));
  const { tables } = parse(readFileSync(path, 'utf8'));
  assert.equal(tables.customers.time, 'updated_at');
  assert.deepEqual(tables.order_lines_v1_2.references, { customers: 'customer_id' });
  assert.deepEqual(tables.coupons.references.taker, { table: 'customers', columns: ['taker_id'] });
  await sh('export RIREKI_DB=other.duckdb; rireki run --config conf/rireki.yaml && rireki verify');
});

test("run again, init adds only the new tables, and keeps the user's text", async () => {
  const { sh, path, execute, init } = await shop();
  const first = await init();
  assert.equal(await init(), first);
  const edited = `${first}\n# Snapshots.\npit:\n  monthly: { hub: people, every: month }\n`
    .replace(/^ {2}customers:/m, '  people:   # renamed')
    .replace(/^ {2}coupons:\n.*\n.*\n/m, (entry) => entry.replace(/^(?=.)/gm, '#'))
    .replace(/^ {2}/gm, '   ')
    .replaceAll('\n', '\r\n');
  writeFileSync(path, edited);
  await execute('create table shop.people (id int primary key); alter table shop.clicks add primary key (page)');
  const second = await init();
  assert.equal(
    second.replace(/ {3}clicks:\r\n.*\r\n.*\r\n {3}people_2:\r\n.*\r\n.*\r\n(?=\r\n# Snapshots)/, ''),
    edited,
  );
  assert.deepEqual(Object.keys(parse(second).tables), ['order_lines_v1_2', 'people', 'clicks', 'people_2']);
  assert.match(
    (await sh('rireki init --source-db app.duckdb --schema shoe', { status: 1 })).stderr,
    /no schema "shoe"/,
  );
});

test('init table: takes the declared key, and writes the source', async () => {
  const { sh } = await shop();
  const { stdout } = await sh('rireki init table:shop.coupons --source-db app.duckdb --print');
  assert.deepEqual(parse(stdout).tables.coupons, {
    key: 'code',
    source: { table: 'shop.coupons', database: 'app.duckdb' },
  });
});
