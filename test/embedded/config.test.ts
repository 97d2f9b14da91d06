// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's own syntax
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkedSettings } from '../../src/model/validation/schema.ts';
import { readConfig } from '../../src/store/config/index.ts';
import { folderWith } from '../support/database.ts';

const read = (yaml) => readConfig(join(folderWith({ 'rireki.yaml': yaml }), 'rireki.yaml'));

async function faults(yaml) {
  const error = await read(yaml).then(assert.fail, (thrown) => thrown);
  assert.equal(error.code, 'config', error.stack);
  return error.message.replace(/^.*rireki\.yaml,? /gm, '').split('\n');
}

test('names and values are text as typed, whatever YAML would guess', async () => {
  const config = await read(`
open_end: 2999-12-31
tables:
  007:
    key: [007, 1e3, no, 0x1F]
    deleted: { column: 2024, equals: [true, 01] }
    null_values: [NULL, ~, 1.0, '']
    columns: { 1.10: { optional: True }, psa: boolean }
    open_end: null
    psa: false
    max_removed: 0.8
pit:
  p: { hub: h, every: day, keep: 30 }
`);
  assert.deepEqual(config, {
    open_end: '2999-12-31',
    tables: {
      '007': {
        key: ['007', '1e3', 'no', '0x1F'],
        deleted: { column: '2024', equals: ['true', '01'] },
        null_values: ['NULL', '~', '1.0', ''],
        columns: { '1.10': { optional: true }, psa: 'boolean' },
        open_end: null,
        psa: false,
        max_removed: 0.8,
      },
    },
    pit: { p: { hub: 'h', every: 'day', keep: 30 } },
  });
});

test('a BOM, any line ends, anchors and an empty file are read', async () => {
  for (const end of ['\r\n', '\r']) {
    const lines = ['\ufefftables:', '  a: &shared', '    key: id', '  b:', '    <<: *shared', '    psa: true', ''];
    assert.deepEqual(await read(lines.join(end)), { tables: { a: { key: 'id' }, b: { key: 'id', psa: true } } });
  }
  assert.deepEqual(await read('# nothing yet\n'), {});
});

test('every fault is listed with its line, and a near miss with its likely meaning', async () => {
  const yaml = `timezone: JST
tables:
  bids:
    key: id
    tiem: updated_at
    delivery: change
    columns:
      price: money
      status: { alias: [state] }
    source: { table: a, query: b }
    effective: { to: ends_on }
    references: { r: { table: t } }
`;
  assert.deepEqual(await faults(yaml), [
    'line 1: timezone must be UTC, or a zone such as Asia/Tokyo.',
    'line 5: tables.bids.tiem is not a setting. Did you mean time?',
    'line 6: tables.bids.delivery must be one of extract, partial, changes.',
    'line 8: tables.bids.columns.price must be one of text, integer, float, boolean, date, timestamp, timestamptz, json, binary, decimal(p,s).',
    'line 9: tables.bids.columns.status.alias is not a setting. Did you mean aliases?',
    'line 10: tables.bids.source needs exactly one of table, query, files, kafka, replication.',
    'line 11: tables.bids.effective.from needs a value.',
    'line 12: tables.bids.references.r.columns needs a value.',
  ]);
});

test('a comma inside braces never cuts a value short unnoticed', async () => {
  assert.match((await faults('tables:\n  t: { key: shop, aisle }'))[0], /^line 2: tables.t.aisle is not a setting/);
  assert.match((await faults('tables:\n  t: { columns: { p: decimal(10,2) } }'))[0], /in quotes: "decimal\(10,2\)"/);
});

test('broken YAML is named by its line', async () => {
  assert.match((await faults('tables:\n\tt: 1'))[0], /^line 2: .*tabs/);
  assert.match((await faults('tables:\n  t: { key: a }\n  t: { key: b }'))[0], /^line 3: .*twice/);
  assert.match((await faults('tables:\n\u3000t: { key: a }'))[0], /^line 2: .*full-width space/);
  assert.match((await faults('just words'))[0], /^line 1: The top level must be a mapping/);
  assert.match((await faults(Buffer.from('\ufefftables:', 'utf16le')))[0], /Save it as UTF-8/);
});

test('no message repeats a value', async () => {
  process.env.RIREKI_TEST_SECRET = 'hunter2';
  for (const yaml of [
    'database: "postgres://me:hunter2@db" hunter2',
    'database: !hunter2',
    'database: *hunter2',
    'database: [hunter2]',
    'timezone: ${RIREKI_TEST_SECRET}',
  ]) {
    assert.doesNotMatch((await faults(yaml)).join(), /hunter2/);
  }
});

test('variables are filled in as text, and an unset one stops only what reads it', async () => {
  process.env.RIREKI_TEST_PASSWORD = 'a: {b} # ${c}';
  const { tables } = await read(`
tables:
  a: { key: id, source: { query: "select '$\${kept}'", database: "postgres://me:\${RIREKI_TEST_PASSWORD}@db/app" } }
  b:
    key: id
    timezone: \${RIREKI_TEST_UNSET}
`);
  assert.deepEqual(tables.a.source, { query: "select '${kept}'", database: 'postgres://me:a: {b} # ${c}@db/app' });
  assert.equal(tables.b.key, 'id');
  assert.throws(() => tables.b.timezone, { code: 'config', message: /line 6: .*RIREKI_TEST_UNSET, which is not set/ });
});

test('relative paths start at the config file', async () => {
  const folder = folderWith({
    'etc/rireki.yaml': 'database: h.duckdb\ntables:\n  t: { key: id, source: { files: [../in/*.csv, /x.csv] } }',
  });
  const config = await readConfig(join(folder, 'etc/rireki.yaml'));
  assert.equal(config.database, join(folder, 'etc/h.duckdb'));
  assert.deepEqual(config.tables.t.source.files, [join(folder, 'in/*.csv'), '/x.csv']);
});

test('settings given as objects are checked in the same way', async () => {
  assert.throws(() => checkedSettings({ keys: 'id' }, 'bids'), {
    message: 'bids.keys is not a setting. Did you mean key?',
  });
  await assert.rejects(readConfig({ tables: { t: { key: [] } } }), { code: 'config', message: /tables.t.key must be/ });
});
