import assert from 'node:assert/strict';
import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { strFromU8, unzipSync } from 'fflate';
import { readSheet } from 'read-excel-file/node';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';

const store = await open(':memory:', { timezone: 'Europe/Berlin', integers: 'bigint' });
after(() => store.close());

const EVERY_TYPE = `
  select 9007199254740993 as big, 12345678901234567890.10 as exact, 'NaN'::double as float, true as yes,
    date '2022-03-01' as day, timestamp '2022-03-01 09:00:00.25' as plain, timestamptz '2022-07-01 00:00:00+00' as zoned,
    '{"a": [1,
2.5]}'::json as doc, unhex('00ff') as bytes, '' as empty, null::varchar as nothing, 'a,"b"' || chr(10) as "a ""name"""`;

async function textOf(rows, format) {
  let text = '';
  for await (const piece of rows.encode(format)) text += piece;
  return text;
}

test('objects have JavaScript values where those lose nothing', async () => {
  assert.deepEqual(await store.sql(EVERY_TYPE).toArray(), [
    {
      big: 9007199254740993n,
      exact: '12345678901234567890.10',
      float: Number.NaN,
      yes: true,
      day: '2022-03-01',
      plain: '2022-03-01 09:00:00.25',
      zoned: '2022-07-01 02:00:00+02:00',
      doc: { a: [1, 2.5] },
      bytes: Buffer.from([0, 255]),
      empty: '',
      nothing: null,
      'a "name"': 'a,"b"\n',
    },
  ]);
  const [awkward] = await store.sql('select 1 as __proto__, 2 as a, 3 as a').toArray();
  assert.deepEqual(Object.keys(awkward), ['__proto__', 'a', 'a_2']);
});

test('an integer past 2^53 is an error, unless asked for in another form', async () => {
  const query = `select 9007199254740993 as n, '[9007199254740993, 0.12345678901234567890]'::json as doc`;
  const [numbers, strings] = [await open(':memory:'), await open(':memory:', { integers: 'string' })];
  await assert.rejects(numbers.sql(query).toArray(), { code: 'bad_value', message: /n: 9007199254740993.*bigint/ });
  assert.deepEqual(await strings.sql(query).toArray(), [
    { n: '9007199254740993', doc: ['9007199254740993', '0.12345678901234567890'] },
  ]);
  await Promise.all([numbers.close(), strings.close()]);
});

test('times are shown rightly on the day that the clocks change', async () => {
  const rows = await store
    .sql(`select timestamptz '2022-10-29 23:30:00.5+00' + to_hours(n) as t from range(3) as hours(n)`)
    .toArray();
  assert.deepEqual(
    rows.map(({ t }) => t),
    ['2022-10-30 01:30:00.5+02:00', '2022-10-30 02:30:00.5+02:00', '2022-10-30 02:30:00.5+01:00'],
  );
});

test('CSV and JSON keep every digit, and tell null from empty', async () => {
  assert.equal(
    await textOf(store.sql(EVERY_TYPE), 'csv'),
    `big,exact,float,yes,day,plain,zoned,doc,bytes,empty,nothing,"a ""name"""
9007199254740993,12345678901234567890.10,NaN,true,2022-03-01,2022-03-01 09:00:00.25,2022-07-01 02:00:00+02:00,"{""a"": [1,
2.5]}",00ff,"",,"a,""b""
"
`,
  );
  const line = `{"big":9007199254740993,"exact":12345678901234567890.10,"float":"NaN","yes":true,"day":"2022-03-01",\
"plain":"2022-03-01 09:00:00.25","zoned":"2022-07-01 02:00:00+02:00","doc":{"a": [1, 2.5]},"bytes":"00ff","empty":"",\
"nothing":null,"a \\"name\\"":"a,\\"b\\"\\n"}`;
  assert.equal(await textOf(store.sql(EVERY_TYPE), 'jsonl'), `${line}\n`);
  assert.equal(await textOf(store.sql(EVERY_TYPE), 'json'), `[\n${line}\n]\n`);
});

test('a result of no rows, or of many batches, is a whole file', async () => {
  const none = store.sql('select 1 as n where false');
  assert.deepEqual(await Promise.all(['csv', 'json', 'jsonl'].map((format) => textOf(none, format))), [
    'n\n',
    '[]\n',
    '',
  ]);
  assert.equal(JSON.parse(await textOf(store.sql('from range(5000)'), 'json')).length, 5000);
});

test('a name that ends in .gz is compressed', async () => {
  const path = join(folderWith(), 'out.JSONL.gz');
  await store.sql('select 1 as n').toFile(path);
  assert.equal(String(gunzipSync(readFileSync(path))), '{"n":1}\n');
});

test('rows stream, and a reader may stop early', async () => {
  for await (const { n } of store.sql('from range(100000000000) as endless(n)')) if (n === 3n) break;
  assert.deepEqual(await store.sql('select 1 as n').toArray(), [{ n: 1n }]);
});

test('Parquet keeps the types, even of no rows', async () => {
  const path = join(folderWith(), "it's here.parquet");
  const back = store.sql(`from '${path.replace("'", "''")}'`);
  assert.equal(await store.sql(EVERY_TYPE).toFile(path), 1);
  assert.deepEqual(await back.toArray(), await store.sql(EVERY_TYPE).toArray());
  assert.equal(await store.sql("select date '2022-01-01' as day where false").toFile(path), 0);
  for await (const batch of back.batches())
    assert.deepEqual(batch, { columns: [{ name: 'day', type: 'date' }], rows: [] });
});

test('a workbook holds no formula, and no value that Excel would alter', async () => {
  const path = join(folderWith(), 'out.xlsx');
  const query = `select '=1+1' as "=a", ' <b>&履歴😀 ' as text, 1.50 as price, 9007199254740993 as big, false as no, null as gap,
    date '2022-03-01' as day, timestamp '2022-03-01 12:00:00' as noon, timestamp '2022-03-01 09:00:00.25' as fine,
    date '1899-01-01' as old, 'Infinity'::double as endless, chr(1) || '_x0041_' as control from range(3000)`;
  assert.equal(await store.sql(query).toFile(path), 3000);
  const rows = await readSheet(path, { trim: false });
  assert.equal(rows.length, 3001);
  assert.equal(rows[0][0], '=a');
  assert.deepEqual(rows[3000].slice(0, -1), [
    ...['=1+1', ' <b>&履歴😀 ', 1.5, '9007199254740993', false, null],
    ...[new Date('2022-03-01'), new Date('2022-03-01T12:00Z'), '2022-03-01 09:00:00.25', '1899-01-01', 'Infinity'],
  ]);
  const sheet = strFromU8(unzipSync(readFileSync(path))['xl/worksheets/sheet1.xml']);
  assert.doesNotMatch(sheet, /<f[ >]/);
  assert.match(sheet, />_x0001__x005F_x0041_</);
  await assert.rejects(store.sql("select repeat('x', 40000) as long").toFile(path), { code: 'limit', message: /long/ });
});

test('a failed write leaves the good file, and nothing else', async () => {
  const failing = store.sql(
    "select case when n < 300000 then n else error('broken') end from range(400000) as rows(n)",
  );
  for (const name of ['good.csv', 'good.csv.gz', 'good.parquet']) {
    const folder = folderWith({ [name]: 'good' });
    await assert.rejects(failing.toFile(join(folder, name)), /broken/);
    assert.deepEqual(readdirSync(folder), [name]);
    assert.equal(readFileSync(join(folder, name), 'utf8'), 'good');
  }
});

test('a replaced file keeps its permissions, and a link stays a link', async () => {
  const folder = folderWith();
  writeFileSync(join(folder, 'private.csv'), 'old', { mode: 0o600 });
  symlinkSync('private.csv', join(folder, 'latest.csv'));
  await store.sql('select 1 as n').toFile(join(folder, 'latest.csv'));
  assert.ok(lstatSync(join(folder, 'latest.csv')).isSymbolicLink());
  assert.equal(readFileSync(join(folder, 'private.csv'), 'utf8'), 'n\n1\n');
  assert.equal(statSync(join(folder, 'private.csv')).mode & 0o777, 0o600);
});

test('a place that cannot be written is named', async () => {
  const [rows, folder, database] = [store.sql('select 1'), folderWith(), freshDatabase()];
  await assert.rejects(rows.toFile(join(folder, 'missing/x.csv')), { code: 'not_found', message: /x.csv: its folder/ });
  await assert.rejects(rows.toFile(join(folder, 'x.pdf')), { code: 'usage', message: /\.parquet/ });
  await assert.rejects(rows.toFile(folder, { format: 'csv' }), /it is a folder/);
  const other = await open(database);
  await other.execute('create table kept as select 1');
  await other.close();
  await assert.rejects(rows.toFile(database, { format: 'csv' }), /is a database/);
});

test('a statement that writes runs once, however its rows are read', async () => {
  await store.execute('create table counted (n integer)');
  const inserted = await store.execute('insert into counted values (1) returning n');
  assert.deepEqual([await inserted.toArray(), await textOf(inserted, 'csv')], [[{ n: 1n }], 'n\n1\n']);
  assert.equal((await store.sql('from counted').toArray()).length, 1);
});

test('a URL is refused as the place for a file', async () => {
  await assert.rejects(store.sql('select 1 as n').toFile('s3://bucket/n.csv'), /writes only local files/);
});
