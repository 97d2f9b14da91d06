import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { test } from 'node:test';
import { open } from '../../src/index.ts';
import { engineName, freshDatabase } from '../support/database.ts';
import { extract, lines, verified } from '../support/stores.ts';

async function using(database, config, work) {
  const store = await open(database, { config });
  return work(store).finally(() => store.close());
}

const freshVault = () => `v_${randomBytes(6).toString('hex')}`;

/** The names in one of a database's schemas, as `init` lists them from outside. */
async function namesIn(database, schema) {
  const proposal = await using(':memory:', {}, (store) => store.init(`schema:${schema}`, { sourceDb: database }));
  return [...proposal.matchAll(/\.(\w+) is left out/g)].map(([, name]) => name).sort();
}

function mainSchemaOf(database) {
  if (engineName === 'duckdb') return 'main';
  const url = new URL(database);
  return url.searchParams.get('schema') ?? url.pathname.split('/').at(-1);
}

test('with vault_schema the main schema shows only histories, and later commands find the vault unasked', async () => {
  const [database, vault] = [freshDatabase(), freshVault()];
  // Each of these has a table whose name could be taken for one of the other schema.
  const tables = { order_history: { key: 'id', psa: true, ignore: 'card' }, latest_prices: { key: 'id', scope: 'id' } };
  await using(database, { vault_schema: vault, tables }, async (store) => {
    await extract(store.table('order_history'), 1, [
      { id: 1, v: 1, card: 'c' },
      { id: 2, v: 1, card: 'c' },
    ]);
  });
  await using(database, { tables }, async (store) => {
    await extract(store.table('latest_prices'), 1, [{ id: 1, price: 5 }]);
    await extract(store.table('order_history'), 2, [
      { id: 1, v: 1.5, card: 'c' },
      { id: 2, v: 1, card: 'c' },
    ]);
    await store.table('order_history').erase(2);
    await store.table('latest_prices').amend({ key: 1, from: '2024-01-02', to: '2024-01-03', set: { price: 6 } });
    await store.table('latest_prices').show().into('hub_report');
  });
  await using(database, {}, async (store) => {
    assert.match(String(await lines(store.table('order_history').show({ afterLoad: 1 }))), /^1,1(\.0+)?$/);
    assert.deepEqual(await lines(store.sql('select * from hub_report')), ['1,5']);
    await verified(store);
  });
  assert.deepEqual(await namesIn(database, mainSchemaOf(database)), [
    ...[
      'hub_report',
      'latest_prices_current',
      'latest_prices_history',
      'order_history_current',
      'order_history_history',
    ],
    ...['rireki_loads', 'rireki_tables'],
  ]);
  const hidden = await namesIn(database, vault);
  assert.deepEqual(
    ['psa_order_history', 'rireki_erased', 'coverage_latest_prices', 'amendments_latest_prices'].filter(
      (name) => !hidden.includes(name),
    ),
    [],
  );
  const inUrl = `${database}${database.includes('?') ? '&' : '?'}vault_schema=${freshVault()}`;
  await assert.rejects(
    using(inUrl, {}, (store) => store.status()),
    { code: 'config', message: new RegExp(`is in the schema ${vault}`) },
  );
});

test('vault_schema is refused on a database that is in use without one, and where it names the main schema', async () => {
  const database = freshDatabase();
  const load = (config, day) =>
    using(database, config, (store) => extract(store.table('t', { key: 'id' }), day, [{ id: day }]));
  await assert.rejects(load({ vault_schema: mainSchemaOf(database) }, 1), /vault_schema cannot be/);
  await assert.rejects(load({ vault_schema: 'a"b' }, 1), /vault_schema must be a name/);
  await load({}, 1);
  await assert.rejects(load({ vault_schema: freshVault() }, 2), /already in use/);
});
