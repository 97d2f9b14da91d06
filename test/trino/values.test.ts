import assert from 'node:assert/strict';
import { readdirSync } from 'node:fs';
import { after, test } from 'node:test';
import { openDuckDb } from '../../src/engines/duckdb/index.ts';
import { canonicalJson } from '../../src/model/json.ts';
import { asText, literal } from '../../src/sql/expressions.ts';
import { identifier, list, raw, sql, table } from '../../src/sql/fragment.ts';
import { allRows, oneRow } from '../../src/sql/results.ts';
import { insertion } from '../../src/sql/writes.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { engineAt, reading, withParameters } from './support.ts';

const url = freshDatabase();
const engine = await engineAt(url);
const embedded = await openDuckDb(':memory:', { wait: 0, notice() {} });
const scratch = await embedded.workspace();
after(() => embedded.close());

async function valuesOf(workspace, expressions) {
  return Object.values(
    await oneRow(workspace, sql`select ${list(expressions.map((value, at) => sql`${value} as v${at}`))}`),
  );
}

const onTrino = (expressions) => reading(engine, (workspace) => valuesOf(workspace, expressions));

test('JSON has the same text as on the embedded engine', async () => {
  const documents = [
    '{ "b": [1.50, 2.000, -0.10, 100, 1E5, 1.0e-2], "a": {"z": null, "": true} }',
    '[0.12345678901234567890123, 123456789012345678901234567890]',
    String.raw`{"🙂": "\ud83d\ude42", "ｚ": "\u00e9\/\u001F\n", "n1": "\\uD83D\\uDE42", "10": "s", "9": "\"n\" 1.0"}`,
    '{"a": 1, "a": 2}',
    ' 7.0 ',
    '""',
  ];
  assert.deepEqual(await onTrino(documents.map((document) => literal(document, 'json'))), documents.map(canonicalJson));
  for (const broken of ['{1: 2}', '[01]', '[1.]', '{"a": 1} x', '']) {
    await assert.rejects(onTrino([literal(broken, 'json')]), { code: 'database' }, broken);
  }
});

test('a float has the same text as on the embedded engine', async () => {
  const floats = [
    '0',
    '100',
    '-1.5',
    '0.0001',
    '0.00001',
    '1e15',
    '1e16',
    '1.25e300',
    '0.30000000000000004',
    'NaN',
    '-Infinity',
    null,
  ];
  const texts = floats.map((float) => asText(literal(float, 'float'), 'float'));
  assert.deepEqual(await onTrino(texts), await valuesOf(scratch, texts));
});

test("Trino's own types are read exactly", async () => {
  const expected = [
    ["real '0.1'", 'float', '0.1'],
    ["cast('a' as char(3))", 'text', 'a'],
    ["timestamp '2024-01-02 09:00:00.999999999'", 'timestamp', '2024-01-02 09:00:00.999999'],
    ["timestamp '2024-01-02 09:00:00.999999999 Asia/Tokyo'", 'timestamptz', '2024-01-02 00:00:00.999999'],
    ["timestamp '2024-01-02 09:00:00 -03:30'", 'timestamptz', '2024-01-02 12:30:00'],
    ["at_timezone(timestamp '2024-11-03 06:30:00 UTC', 'America/New_York')", 'timestamptz', '2024-11-03 06:30:00'],
    ["time '09:00:00'", 'text', '09:00:00'],
    [
      "cast(row(9007199254740993, array['x']) as row(a bigint, b array(varchar)))",
      'json',
      '{"a":9007199254740993,"b":["x"]}',
    ],
    ["map(array['k'], array[1.5])", 'json', '{"k":1.5}'],
    ['json \'{"a":[1]}\'', 'json', '{"a":[1]}'],
    ['null', 'unknown', null],
  ];
  const source = sql`select ${list(expected.map(([value], at) => raw(`${value} as v${at}`)))}`;
  await reading(engine, async (workspace) => {
    const columns = await workspace.describe(source);
    const read = columns.map((column) => sql`${column.read(identifier(column.name))} as ${raw(column.name)}`);
    const cells = Object.values(await oneRow(workspace, sql`select ${list(read)} from (${source})`));
    assert.deepEqual(
      columns.map(({ type }, at) => [type, cells[at]]),
      expected.map(([, ...rest]) => rest),
    );
    const shown = await oneRow(workspace, source);
    assert.deepEqual(
      [shown.v3, shown.v4, shown.v7, shown.v8, shown.v9],
      [3, 4, 7, 8, 9].map((at) => expected[at][2]),
    );
    assert.equal((await workspace.describe(raw('select approx_set(1) as sketch;')))[0].type, undefined);
  });
});

const CARGO = {
  integer: '9007199254740993',
  text: 'it\'s\0 "履歴" \\ 🙂',
  'decimal(38,9)': '-12345678901234567890123456789.123456789',
  'decimal(4,2)': '1.25',
  float: 'NaN',
  boolean: 'true',
  date: '0001-01-01',
  timestamp: '1500-03-01 23:59:59.999999',
  timestamptz: '2024-11-03 06:30:00.000001',
  json: '{"a":1}',
  binary: '00ff',
  hash: 'd41d8cd9-8f00-b204-e980-0998ecf8427e',
  unknown: null,
};
const columns = Object.keys(CARGO).map((type, at) => ({ name: `c${at}`, type }));
const cargo = (count) =>
  sql`select ${list(columns.map(({ name, type }) => sql`${literal(CARGO[type], type)} as ${raw(name)}`))} from range(${count})`;
const unstaged = { staging_schema: undefined, staging_folder: undefined };

for (const route of ['a staging folder', 'several statements']) {
  test(`every type arrives through ${route}`, async () => {
    const folder = folderWith();
    const routed = await engineAt(
      withParameters(url, route === 'a staging folder' ? { staging_folder: folder } : unstaged),
    );
    await reading(routed, async (workspace) => {
      const received = await workspace.receive(scratch, cargo(4000), columns);
      const names = list(columns.map(({ name }) => raw(name)));
      const rows = await allRows(workspace, sql`select ${names}, count(*) as n from ${received} group by ${names}`);
      assert.deepEqual(rows.map(Object.values), [[...Object.values(CARGO), '4000']]);
    });
    assert.deepEqual(readdirSync(folder), []);
  });
}

test('rows that cannot get there are refused, with the remedy', async () => {
  const send = async (parameters, count) =>
    reading(await engineAt(withParameters(url, parameters)), (workspace) =>
      workspace.receive(scratch, cargo(count), columns),
    );
  await assert.rejects(send(unstaged, 1e9), { code: 'limit', message: /staging_folder/ });
  await assert.rejects(send({ staging_location: `file://${folderWith()}` }, 1000), { message: /set staging_location/ });
});

test('a table is partitioned and sorted by columns of any name', async () => {
  const names = ['Max CPC', 'a"b', 'x.y', '$path', 'a,b:c(d)', '単価', 'İ', 'line\nbreak'].map(
    engine.dialect.storableName,
  );
  const spec = {
    name: 'Laid_Out',
    columns: [
      ...names.map((name) => ({ name, type: 'text' })),
      { name: 'hash_key', type: 'hash' },
      { name: 'valid_to', type: 'timestamp' },
    ],
    clusterBy: [...names, 'hash_key'],
    partitionBy: 'valid_to',
  };
  const row = (end) =>
    sql`(${list(names.map((name) => literal(name, 'text')))}, ${literal(CARGO.hash, 'hash')}, ${literal(end, 'timestamp')})`;
  await engine.takeTurn(['a'], async (turn) => {
    await turn.alter([{ kind: 'create table', table: spec }]);
    await turn.commit({
      log: insertion(spec, sql`values ${list(['2024-01-02', '2024-03-04', '2999-12-31', null].map(row))}`),
    });
    const open = await oneRow(turn, sql`select * from ${table(spec.name)} where valid_to is null`);
    assert.deepEqual(Object.values(open), [...names, CARGO.hash, null]);
    const partitions = await allRows(turn, sql`select record_count from ${table('laid_out$partitions')} order by 1`);
    assert.deepEqual(partitions.flatMap(Object.values), ['1', '1', '2']);
  });
});

test("a user's query is told from a write however it is dressed", async () => {
  await reading(engine, async (workspace) => {
    const run = (query) => workspace.query(raw(query), { untrusted: true });
    for (const query of ["/* drop */ (select ';');  -- done", 'SHOW CATALOGS', 'explain analyze select 1']) {
      for await (const batch of (await run(query)).batches) assert.ok(batch.length, query);
    }
    const writes = [
      '/* a */ drop table t /* b */ -- select',
      'explain /**/ analyze verbose delete from t',
      '-- select\rcall system.p()',
      '',
    ];
    for (const query of writes) await assert.rejects(run(query), { message: /sql --write/ }, query);
  });
});
