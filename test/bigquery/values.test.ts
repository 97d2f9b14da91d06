import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { canonicalJson } from '../../src/model/json.ts';
import { literal, wallClock, zoned } from '../../src/sql/expressions.ts';
import { identifier, list, raw, sql, table, text } from '../../src/sql/fragment.ts';
import { allRows } from '../../src/sql/results.ts';
import { engineAt, freshDataset, rowsOf, withNumbers } from './support.ts';

const engine = await engineAt(freshDataset().url);

async function valuesOf(expressions) {
  const [row] = await rowsOf(engine, sql`select ${list(expressions.map((each, at) => sql`${each} as v${at}`))}`);
  return Object.values(row);
}

test('JSON made in BigQuery is the same text as JSON made here', async () => {
  const documents = [
    '{"b": 1.50, "a": [1.0, 10, 0.0, -0.10, 1e5, 1.0E+5, 123456789012345678901234567890.123456789]}',
    '{"a b": "1.50#", "a": "#", "a!": "\\"#1\\"", "": "\\u00e9\\/\\n", "10": 0, "9": 0}',
    ...fc.sample(fc.json({ maxDepth: 3 }), { numRuns: 150, seed: 1 }),
  ];
  assert.deepEqual(await valuesOf(documents.map((each) => literal(each, 'json'))), documents.map(canonicalJson));
  for (const broken of ['{1: 2}', '[1.]', '[01]', '{"a":']) {
    await assert.rejects(valuesOf([literal(broken, 'json')]), { code: 'database' }, broken);
  }
});

test("text that the client would fill in, or BigQuery's lexer would read, stays as it is", async () => {
  const texts = ['{{projectId}}', '{{{projectId}}}', "'''", '\0\u001b\u007f\u0085\u2028', '\\u0041'];
  assert.deepEqual(await valuesOf(texts.map(text)), texts);
});

test('the first and last times stay in range in any zone', async () => {
  const [first, last] = ['0001-01-01 00:00:00', '9999-12-31 23:59:59.999999'];
  const moved = [
    zoned(literal(first, 'timestamp'), 'Asia/Tokyo'),
    zoned(literal(last, 'timestamp'), 'America/St_Johns'),
    wallClock(literal(first, 'timestamptz'), 'America/St_Johns'),
    wallClock(literal(last, 'timestamptz'), 'Asia/Tokyo'),
  ];
  assert.deepEqual(await valuesOf(moved), [first, last, first, last]);
});

test('a time that BigQuery cannot hold is refused, and shown', async () => {
  const { scratch } = await (await engineAt(':memory:')).workspace();
  const workspace = await engine.workspace();
  for (const [type, time] of [
    ['date', 'infinity'],
    ['timestamptz', '-infinity'],
    ['timestamp', '10000-01-01'],
  ]) {
    const received = workspace.receive(scratch, sql`select ${literal(time, type)} as c0`, [{ name: 'c0', type }]);
    await assert.rejects(received, { code: 'bad_value', message: new RegExp(`cannot hold the time ${time}`) });
  }
});

test("BigQuery's own types are read exactly", async () => {
  const expected = [
    [`json '{"b": 1, "a": null}'`, 'json', '{"a":null,"b":1}'],
    ['cast(null as json)', 'json', null],
    ['[1, 2]', 'json', '[1,2]'],
    [`struct('x' as b, [true] as a)`, 'json', '{"a":[true],"b":"x"}'],
    [`time '01:02:03.000004'`, 'text', '01:02:03.000004'],
    [`numeric '-0.000000001'`, 'decimal(38,9)', '-0.000000001'],
    [`bignumeric '${'1'.repeat(38)}.${'2'.repeat(38)}'`, 'text', `${'1'.repeat(38)}.${'2'.repeat(38)}`],
  ];
  const source = raw(`select ${expected.map(([value], at) => `${value} as v${at}`).join(', ')}`);
  const workspace = await engine.workspace();
  const columns = await workspace.describe(source);
  const read = columns.map((column) => sql`${column.read(identifier(column.name))} as ${identifier(column.name)}`);
  const [row] = await allRows(workspace, sql`select ${list(read)} from (${source})`);
  assert.deepEqual(
    columns.map(({ name, type }) => [type, row[name]]),
    expected.map(([, type, cell]) => [type, cell]),
  );
  assert.deepEqual(await valuesOf([raw(`[struct(9007199254740993 as n, date '2024-01-02' as day, ['a'] as words)]`)]), [
    '[{"n":9007199254740993,"day":"2024-01-02","words":["a"]}]',
  ]);
});

test('a table is found by each way of writing its name', async () => {
  const { engine, project, dataset } = await withNumbers();
  const workspace = await engine.workspace();
  const full = `${project}.${dataset}.numbers`;
  for (const name of ['numbers', `${dataset}.numbers`, full, `\`${full}\``, full.replace('.', ':')]) {
    assert.deepEqual(await allRows(workspace, sql`select n from ${await workspace.foreignTable(name)}`), [{ n: '1' }]);
  }
});

test('a rewritten table keeps its layout where it can, and its types', async () => {
  const { engine, tables } = await withNumbers();
  const spec = (key, time) => ({
    name: 'laid_out',
    columns: [
      { name: 'key', type: key },
      { name: 'until', type: time },
      { name: 'document', type: 'json' },
      { name: 'digest', type: 'hash' },
      { name: 'amount', type: 'decimal(38,20)' },
    ],
    clusterBy: ['key'],
    partitionBy: 'until',
  });
  await engine.takeTurn(['a'], async (turn) => {
    await turn.alter([{ kind: 'create table', table: spec('integer', 'timestamp') }]);
    for (const [key, clustering] of [
      ['text', { fields: ['key'] }],
      ['binary', undefined],
    ]) {
      const changed = spec(key, 'timestamptz');
      const values = changed.columns.map(
        ({ name, type }) => sql`${literal(name === 'key' ? '07' : null, type)} as ${identifier(name)}`,
      );
      await turn.alter([{ kind: 'rewrite table', table: changed, rows: sql`select ${list(values)}` }]);
      assert.deepEqual((await turn.columnsOf(['laid_out'])).get('laid_out'), changed.columns);
      assert.deepEqual(await allRows(turn, sql`select key from ${table('laid_out')}`), [{ key: '07' }]);
      const stored = (await tables()).get('laid_out');
      assert.deepEqual([stored.clustering, stored.timePartitioning], [clustering, { field: 'until', type: 'MONTH' }]);
    }
  });
});
