/** A small database that uses every feature which leaves a mark in storage. */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { identity } from './model.ts';
import { extract, lines } from './stores.ts';

export const CONFIG = {
  tables: {
    customers: {
      key: 'id',
      hub: 'customer',
      time: 'updated_at',
      psa: true,
      ignore: 'notes',
      carry: 'last_seen',
      satellites: { contact: 'email' },
      references: { branches: 'branch' },
      columns: { email: { aliases: 'mail' } },
      history: { id: 'version_id', current: 'is_current' },
    },
    scores: { key: 'customer_id', hub: 'customer', open_end: null },
    postings: {
      key: ['account', '通貨'],
      delivery: 'changes',
      time: 'posted',
      sequence: 'lsn',
      deleted: { column: 'op', equals: 'D' },
      timezone: 'Europe/Berlin',
    },
    prices: { key: 'product', effective: { from: 'starts', to: 'ends' }, timezone: 'Asia/Tokyo' },
    kinds: { key: 'id', columns: { ratio: 'float', doc: 'json', bytes: 'binary', moment: 'timestamptz' } },
    documents: { key: 'id', input: 'debezium' },
    accounts: { key: ['branch', 'account'], scope: 'branch', new_columns: 'ignore' },
    readings: { key: 'meter', time: 'read_at' },
  },
  pit: { monthly: { hub: 'customer', every: 'month', keep: 2 } },
};

export const FIRST_CUSTOMERS = `id,email,branch,last_seen,notes,updated_at
1,ann@example.com,north,2024-01-01,a,2023-12-01
2,bo@example.com,south,2024-01-01,b,2023-12-02
4711,gone@example.com,north,2024-01-01,c,2023-12-03
`;

export function customer(id, email, updated_at) {
  return { id, email, branch: 'north', last_seen: '2024-01-03', notes: 'n', updated_at };
}

export function posting(currency, posted, lsn, balance, op = 'U') {
  return { account: 7, 通貨: currency, posted, lsn, op, balance };
}

/** A Debezium event from PostgreSQL, as a line. */
export function event(op, lsn, after) {
  const source = { connector: 'postgresql', table: 'documents', lsn, ts_ms: Date.UTC(2024, 0, lsn) };
  return `${JSON.stringify({ before: null, after, source, op })}\n`;
}

function saved(name, content) {
  writeFileSync(name, content);
  return name;
}

async function fillCustomers(store) {
  const customers = store.table('customers');
  await customers.load(saved('customers_2024-01-01.csv', FIRST_CUSTOMERS), { note: 'the first' });
  await extract(customers, 3, [customer(1, 'ann@example.org', '2024-01-03')]);
  await extract(customers, 2, [customer(2, 'late@example.com', '2024-01-02')], { delivery: 'partial' });
  await extract(customers, 3, [customer(1, 'ann@example.net', '2024-01-03')]);
  await extract(customers, 4, [customer(1, 'wrong', '2024-01-04')]);
  await customers.undo();
  await store.table('scores').import([
    { customer_id: '1', score: 5, valid_from: '2023-01-01', valid_to: '2023-06-01' },
    { customer_id: '1', score: 6, valid_from: '2023-06-01', valid_to: null },
  ]);
  await customers.erase(4711);
  await customers.rebuild();
  await store.refreshPits();
}

async function fillOthers(store) {
  await store
    .table('postings')
    .load([
      posting('EUR', '2024-03-31 01:30:00', 1, 10.5),
      posting('EUR', '2024-03-31 01:30:00', 2, 11.25),
      posting(null, '2024-03-31 03:30:00', 3, 1),
      posting(null, '2024-04-01 00:00:00', 4, null, 'D'),
    ]);
  await extract(store.table('prices'), 1, [
    { product: 'a|b', starts: '2024-01-01', ends: '2024-04-01', price: 100 },
    { product: 'a|b', starts: '2024-04-01', ends: null, price: 120 },
  ]);
  await extract(store.table('kinds', { key: 'flag' }), 1, [
    { id: 1, flag: true, ratio: 1, doc: {}, bytes: null, moment: null },
  ]);
  await store.table('kinds').drop();
  const kinds = 'id,flag,ratio,doc,bytes,moment,day,load_time,widened';
  const values = '007,true,NaN,"{""a"":[1]}",00ff,2024-01-01 09:00:00.000001+09:00,2024-01-01,2024-01-01 10:00:00';
  await store.table('kinds').load(saved('kinds_2024-01-01.csv', `${kinds}\n${values},1\n`));
  await store.table('kinds').load(saved('kinds_2024-01-02.csv', `${kinds},added\n${values},1.5,new\n`));
  const events = [
    event('c', 1, { id: 1, title: 'a', body: 'long' }),
    event('u', 2, { id: 1, title: 'b', body: '__debezium_unavailable_value' }),
  ];
  await store.table('documents').load(saved('documents.jsonl', events.join('')));
  await store.table('prices').show().into('price_list');
}

export const account = (branch, name, balance) => ({ branch, account: name, balance, city: 'Osaka' });

/** What format 2 added. */
async function fillCorrections(store) {
  const accounts = store.table('accounts');
  await extract(accounts, 1, [account(1, 'A', 10), account(1, 'B', 20), account(2, 'C', 30)], { covers: 'all' });
  await extract(accounts, 2, [account(1, 'A', 11)]);
  await extract(accounts, 3, [account(1, 'A', 11), account(1, 'B', 20)]);
  await extract(accounts, 4, [], { covers: { branch: 2 } });
  await store.tag('filed', { note: 'before the corrections' });
  await accounts.undo({ load: 2 });
  await accounts.amend({ key: [1, 'A'], from: '2024-01-02', to: '2024-02-01', set: { balance: 99, city: null } });
  await accounts.amend({ key: [2, 'C'], from: '2024-01-02', to: '2024-01-03' }, { remove: true, note: 'closed' });
  await accounts.amend({ key: [1, 'B'], from: '2024-01-01', to: '2024-01-09', set: { balance: 0 } });
  await accounts.undo();
  const renamed = store.table('accounts', { columns: { town: { renamed_from: 'city' } } });
  await extract(renamed, 5, [{ ...account(1, 'A', 12), unreviewed: 1 }, account(1, 'B', 21)]);
  await assert.rejects(extract(accounts, 6, [account(1, 'A', 1), account(1, 'A', 2)]), { code: 'conflict' });

  const readings = store.table('readings');
  const reading = (value, day) => ({ meter: 1, value, read_at: `2024-01-0${day}` });
  await extract(readings, 1, [reading(5, 1)]);
  await extract(readings, 3, [reading(5, 1)]);
  await readings.load([reading(6, 2)], { delivery: 'changes' });
}

/** Writes its files to the working folder. */
export async function fill(store) {
  await fillCustomers(store);
  await fillOthers(store);
  await fillCorrections(store);
}

async function exactly(rows) {
  return (await rows.toArray()).map(identity);
}

/** What users and their own SQL can read, by the name of each read. */
export async function answersOf(store) {
  const answers = {
    log: await exactly(
      store.sql('select table_name, action, load_id, load_time, source, note from rireki_loads order by load_time'),
    ),
  };
  // A fixture of an older format lacks the tables that use newer features.
  const loaded = await lines(store.sql('select distinct table_name from rireki_loads'));
  for (const name of Object.keys(CONFIG.tables).filter((each) => loaded.includes(each))) {
    answers[`${name} history`] = await exactly(store.table(name).history());
    answers[`${name} beliefs`] = await exactly(store.table(name).history({ beliefs: true }));
  }
  answers['customers after load 5'] = await exactly(store.table('customers').show({ afterLoad: 5 }));
  if (loaded.includes('accounts')) {
    answers['accounts as filed'] = await exactly(store.table('accounts').history({ knownAt: 'filed' }));
    answers['accounts state'] = (await store.status(['accounts'])).map(({ state }) => state);
  }
  const objects = ['customers_history', 'scores_current', 'hub_customer', 'hub_postings', 'hub_prices', 'sat_kinds'];
  objects.push('psa_customers_latest', 'link_customers_branches_history', 'pit_monthly_values', 'price_list');
  for (const name of objects) answers[name] = (await exactly(store.sql(`select * from ${name}`))).sort();
  return answers;
}
