import assert from 'node:assert/strict';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { workplace } from '../support/cli.ts';
import { freshDatabase } from '../support/database.ts';
import { saved } from '../support/deliveries.ts';
import { extract, lines, verified, withStore } from '../support/stores.ts';

test("a table's own setting wins over a default, an empty one cancels it, and a source is completed", async () => {
  const { sh } = workplace({
    'conf/rireki.yaml': `
defaults:
  key: id
  time: changed
  psa: true
  source: { database: app.duckdb }
tables:
  a: { source: { table: a } }
  b:
    key: code
    time:
    source: { files: b_*.csv }
  c: {}
`,
    'conf/b_2024-01-01.csv': 'code,changed\nx,2020-01-01\n',
  });
  await sh(`rireki sql --write --db conf/app.duckdb "create table a as select 1 as id, date '2020-01-01' as changed"`);
  await sh('rireki run --config conf/rireki.yaml');
  assert.match((await sh('rireki history a --format csv')).stdout, /^id,valid_from,valid_to\n1,2020-01-01/);
  assert.match((await sh('rireki history b --format csv')).stdout, /\nx,2020-01-01,2024-01-01/);
});

test('a fault in a default is reported once, and a missing variable stops only the tables that need it', async () => {
  const tables = 'tables:\n  a: { source: { table: a } }\n  b: { source: { table: b } }\n';
  await assert.rejects(
    open(':memory:', { config: saved('r.yaml', `defaults:\n  source: { overlap: soon }\n${tables}`) }),
    {
      message: /^\S+, line 2: defaults.source.overlap must be a duration[^\n]*$/,
    },
  );
  const { sh } = workplace({
    'rireki.yaml': `defaults: { key: id, source: { database: "\${NOT_SET_ANYWHERE}" } }\n${tables}  c: { source: { files: c.csv } }\n`,
    'c.csv': 'id\n1\n',
  });
  assert.match((await sh('rireki run', { status: 1 })).stderr, /NOT_SET_ANYWHERE.*1 loaded, 2 refused/s);
  assert.equal(
    (await sh('rireki status --format csv | cut -d, -f1,2', { status: 1 })).stdout,
    'table,state\na,refused\nb,refused\nc,ok\n',
  );
});

for (const psa of [false, true]) {
  test(`an ignored new column gets one notice, and stays out until it is reviewed (psa: ${psa})`, () =>
    withStore({ defaults: { key: 'id', new_columns: 'ignore', psa } }, async (store, notices) => {
      const table = store.table('t');
      await extract(table, 1, [{ id: 1, name: 'a' }]);
      for (const day of [2, 3]) await extract(table, day, [{ id: 1, name: 'a', tax: `T${day}` }]);
      await table.rebuild();
      assert.equal(notices.filter((notice) => notice.includes('tax is a new column')).length, 1);
      assert.deepEqual(await lines(table.show()), ['1,a']);
      await extract(table, 4, [{ id: 1, name: 'a', tax: 'T4' }], { settings: { columns: { tax: 'text' } } });
      assert.deepEqual(await lines(table.show()), ['1,a,T4']);
      await verified(store);
    }));
}

test('a refused new column loads once it is ignored, and a renamed one is not new', async () => {
  const store = await open(freshDatabase(), { config: { defaults: { key: 'id', new_columns: 'refuse' } } });
  const table = store.table('t');
  await extract(table, 1, [{ id: 1, name: 'a' }]);
  const next = [{ id: 1, title: 'b', tax: 'T' }];
  await assert.rejects(extract(table, 2, next), { code: 'definition', message: /title, tax are new columns/ });
  await extract(table, 2, next, { settings: { ignore: 'tax', columns: { name: { aliases: 'title' } } } });
  assert.deepEqual(await lines(table.show()), ['1,b']);
  await store.close();
});
