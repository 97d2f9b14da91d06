import assert from 'node:assert/strict';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { open } from '../../src/index.ts';
import { folderWith, freshDatabase } from '../support/database.ts';

const folder = folderWith({
  'customers.csv': `id,name,branch_id,referred_by,seen,change,at
1,Aoi,10,,2024-01-01T00:00:00Z,x,2024-01-01
1,Aoi,20,,2024-07-01T00:00:00.5Z,y,2024-03-01
2,Ren,10,1,,x,2024-02-01
2,Ren,,1,,x,2024-04-01
`,
  'branches.csv': 'id,name,at\n10,Umeda,2024-01-15\n10,Kita,2024-02-15\n20,Namba,2023-01-01\n',
  'prices-2024-02-01.csv': `product,starts_on,ends_on,price
1,2024-01-01,2024-04-01,100
1,2024-04-01,,110
1,2024-05-01,2024-05-08,90
`,
  'rates-2024-02-01.csv': 'currency,since,rate\nEUR,2024-01-01,1.1\nEUR,2024-04-01,1.2\nJPY,2024-05-01,0.5\n',
  'orders.csv': `n,buyer,shop,name,placed
1,1,10,pen,2024-02-15 00:00:00
2,2,10,ink,2024-01-20 00:00:00
3,007,20,cap,2024-03-01 00:00:00
4,1,20,nib,
`,
  'sales.csv': `n,product,currency,sold,delivered
1,1,EUR,2024-03-01,2024-03-31
2,1,EUR,2024-03-01,2024-04-01
2,1,EUR,2024-03-01,2024-04-01
3,1,JPY,2024-03-01,2024-05-02
4,1,EUR,2024-01-01,2024-05-08
5,1,EUR,2024-03-01,
`,
});
const file = (name) => join(folder, name);
const changes = { key: 'id', time: 'at', delivery: 'changes', timezone: 'America/St_Johns', time_type: 'timestamp' };
const config = {
  tables: {
    customers: {
      ...changes,
      columns: { seen: 'timestamptz' },
      references: { branches: 'branch_id', referrer: { table: 'customers', columns: 'referred_by' } },
    },
    branches: changes,
    prices: { key: 'product', effective: { from: 'starts_on', to: 'ends_on' } },
    rates: { key: 'currency', effective: { from: 'since' } },
  },
};

const notices = [];
const store = await open(freshDatabase(), { config, onNotice: (message) => notices.push(message) });
const customers = store.table('customers');
after(() => store.close());
before(async () => {
  await customers.load(file('customers.csv'));
  await store.table('branches').load(file('branches.csv'));
  await store.table('prices').load(file('prices-2024-02-01.csv'));
  await store.table('rates').load(file('rates-2024-02-01.csv'));
});

/** Some columns of each row, as one text. */
async function lines(rows, ...names) {
  const short = (value) => String(value ?? '-').replace(' 00:00:00', '');
  return (await rows.toArray()).map((row) => names.map((name) => short(row[name] ?? assertHas(row, name))).join(' '));
}

function assertHas(row, name) {
  assert.ok(name in row, `No ${name} among ${Object.keys(row)}`);
}

const refused = (rows, code, message) => assert.rejects(rows.toArray(), { code, message });

describe('history and diff', () => {
  test('a key is exact, and must be whole', async () => {
    assert.deepEqual(await lines(customers.history({ key: '2' }), 'branch_id'), ['10', '-']);
    for (const key of ['02', "1' or '1' = '1", '99999999999999999999']) {
      assert.deepEqual(await customers.history({ key }).toArray(), []);
    }
    await refused(customers.history({ key: [1, 2] }), 'usage', /key of customers is id, but got 2 values/);
    await refused(customers.history({ key: { name: 'Aoi' } }), 'usage', /got "name"/);
    await refused(customers.history({ afterLoad: 9 }), 'not_found', /no load 9/);
  });

  test('an open version never ends', async () => {
    assert.deepEqual(await lines(customers.show({ at: '3000-01-01' }), 'id'), ['1', '2']);
  });

  test("old and new zone-aware times are on the table's clock", async () => {
    assert.deepEqual(await lines(customers.diff({ from: '2024-01-01' }), 'id', 'change', 'column', 'old', 'new'), [
      '1 changed branch_id 10 20',
      '1 changed seen 2023-12-31 20:30:00-03:30 2024-06-30 21:30:00.5-02:30',
      '1 changed change x y',
      '2 added - - -',
    ]);
    assert.deepEqual(await lines(customers.history({ key: 1 }), 'seen'), [
      '2023-12-31 20:30:00-03:30',
      '2024-06-30 21:30:00.5-02:30',
    ]);
  });
});

describe('timeline', () => {
  test('follows a reference as it moves and ends', async () => {
    const merged = store.timeline(['customers', 'branches']);
    assert.deepEqual(await lines(merged, 'id', 'branches_name', 'valid_from', 'valid_to'), [
      '1 - 2024-01-01 2024-01-15',
      '1 Umeda 2024-01-15 2024-02-15',
      '1 Kita 2024-02-15 2024-03-01',
      '1 Namba 2024-03-01 2999-12-31 23:59:59',
      '2 Umeda 2024-02-01 2024-02-15',
      '2 Kita 2024-02-15 2024-04-01',
      '2 - 2024-04-01 2999-12-31 23:59:59',
    ]);
  });

  test('follows a reference to the table itself by its name', async () => {
    const merged = await lines(store.timeline(['customers', 'referrer']), 'id', 'referrer_branch_id', 'valid_from');
    assert.deepEqual(merged.slice(2), ['2 10 2024-02-01', '2 20 2024-03-01', '2 20 2024-04-01']);
  });

  test('refuses tables that nothing joins', async () => {
    await refused(store.timeline(['customers', 'rates']), 'usage', /rates does not have the key of customers.*`on`/);
    await refused(store.timeline(['customers', 'branches'], { afterLoad: 1 }), 'usage', /one table/);
  });
});

describe('join', () => {
  const options = { time: 'placed', on: ['buyer=customers.id', 'shop=branches.id'] };
  const orders = (more = {}) => store.join(file('orders.csv'), ['customers', 'branches'], { ...options, ...more });
  const names = ['n', 'buyer', 'name', 'customers_name', 'branches_name'];

  test('takes several tables, prefixes clashing names, and counts what it did not find', async () => {
    notices.length = 0;
    assert.deepEqual((await lines(orders(), ...names)).sort(), [
      '1 1 pen Aoi Kita',
      '2 2 ink - Umeda',
      '3 007 cap - Namba',
      '4 1 nib - -',
    ]);
    assert.match(notices.join('\n'), /3 events found no version of customers.*\n1 event found no version of branches/);
  });

  test('names what is missing or misspelt', async () => {
    await refused(orders({ time: 'when' }), 'not_found', /orders.csv has no column "when".*placed/);
    await refused(orders({ on: {} }), 'not_found', /no column "id".*`on` COLUMN=id/);
    await refused(orders({ on: ['buyer=id', 'shop=branch'] }), 'usage', /"branch" is not a key column/);
    await refused(orders({ from: '2024-02-02', to: '2024-02-01' }), 'usage', /`to` must be after `from`/);
    await refused(orders({ effective: 'placed' }), 'usage', /no effective dates/);
  });

  test('writes a table, from which events are then read in place by a query that runs anywhere', async () => {
    notices.length = 0;
    assert.equal(await orders().into('Joined'), 4);
    assert.match(notices.join('\n'), /3 events found no version of customers/);
    const again = store.join('table:joined', 'branches', { time: 'placed', on: { shop: 'id' }, to: '2024-03-01' });
    const expected = ['1 Kita', '2 Umeda'];
    assert.deepEqual((await lines(again, 'n', 'branches_name_2')).sort(), expected);
    assert.deepEqual((await lines(store.sql(await again.sql()), 'n', 'branches_name_2')).sort(), expected);
    const rates = store.table('branches').rate('query:select shop as id, placed, n from joined;', {
      time: 'placed',
      per: 'day',
      sum: 'n',
      from: '2024-02-14',
      to: '2024-02-15 12:00',
    });
    const measured = ['Umeda 0 0 0', 'Kita 1 2 2', 'Namba 0 0 0'];
    assert.deepEqual(await lines(rates, 'name', 'events', 'per_day', 'n_per_day'), measured);
  });
});

describe('effective dates', () => {
  test('show gives the periods that hold a day; with no end, until the next', async () => {
    const on = (table, effectiveOn, name) => lines(store.table(table).show({ effectiveOn }), name);
    assert.deepEqual(await on('prices', '2024-03-31', 'price'), ['100']);
    assert.deepEqual(await on('prices', '2024-05-01', 'price'), ['110', '90']);
    assert.deepEqual(await on('rates', '2023-12-31', 'rate'), []);
    assert.deepEqual(await on('rates', '2024-05-01', 'rate'), ['1.20', '0.50']);
    await refused(customers.show({ effectiveOn: '2024-01-01' }), 'usage', /no effective dates/);
  });

  test('join gives each event one period, even where they overlap', async () => {
    const sales = (options) => store.join(file('sales.csv'), ['prices', 'rates'], options);
    const found = async (options) => (await lines(sales(options), 'n', 'price', 'rate')).sort().join(', ');
    const timed = { time: 'sold', effective: 'delivered' };
    assert.equal(await found(timed), '1 100 1.10, 2 110 1.20, 2 110 1.20, 3 90 0.50, 4 - -, 5 - -');
    assert.match(await found({ ...timed, extendFirst: true }), /4 110 1.20, 5 - -/);
    assert.match(await found({ effective: 'delivered' }), /4 110 1.20, 5 - -/);
    await refused(sales({ time: 'sold' }), 'not_found', /`effective`/);
  });
});

describe('sql', () => {
  const past = { knownAt: '2001-01-01' };

  test('reads the past in a query that has a with of its own', async () => {
    const query = `-- a report\nwith mine as (select name from branches_current)
      select count(*) as n from mine cross join customers_history; -- the end`;
    assert.deepEqual(await store.sql(query).toArray(), [{ n: 8 }]);
    assert.deepEqual(await store.sql(query, past).toArray(), [{ n: 0 }]);
  });

  test("refuses to pass today's rows off as the past's", async () => {
    await refused(store.sql('select * from main.branches_history', past), 'usage', /no schema/);
    await refused(store.sql('select * from hub_branches', past), 'usage', /names none/);
  });

  test('does not write', async () => {
    await assert.rejects(store.sql('delete from branches_history where true').toArray());
    assert.equal((await store.table('branches').history().toArray()).length, 3);
  });
});

describe('into', () => {
  test('replaces its own table, and no other', async () => {
    assert.equal(await customers.history().into('report'), 4);
    assert.equal(await store.sql('select name from branches_current').into('report'), 2);
    assert.deepEqual(await lines(store.sql('select * from report order by name'), 'name'), ['Kita', 'Namba']);

    assert.equal(await store.sql('select sum(price) / 8.0 as share from prices_current').into('report'), 1);
    assert.equal(Number((await store.sql('select share * 2 as twice from report').toArray())[0].twice), 75);

    await store.execute('drop table report');
    await store.execute('create table report as select 1 as mine');
    await assert.rejects(customers.show().into('report'), /left alone/);
    for (const name of ['customers_history', 'BRANCHES_CURRENT', 'hub_customers', 'rireki_loads']) {
      await assert.rejects(customers.show().into(name), /belongs to/);
    }
    await assert.rejects(customers.show().into('other.report'), /plain name/);
    assert.deepEqual(await store.sql('select * from report').toArray(), [{ mine: 1 }]);
  });
});

test('a Parquet file holds what was read', async () => {
  assert.equal(await customers.history().toFile(file('history.parquet')), 4);
  const reader = await open(':memory:', { timezone: changes.timezone });
  const written = await reader.sql(`select * from '${file('history.parquet')}'`).toArray();
  await reader.close();
  assert.deepEqual(written, await customers.history().toArray());
});
