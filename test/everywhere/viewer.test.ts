import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { rireki, shell } from '../support/cli.ts';
import { folderWith, freshDatabase } from '../support/database.ts';
import { startUi, writing } from '../support/viewer.ts';

const ITEMS = 120;
const NAMES = { 7: "100% O'Neil_\\", 8: 'ＪＲ東日本', 9: 'Škoda', 10: 'ｶﾞｽ (ΟΔΟΣ)', 12: 'Cafe\u0301 a.c' };
const item = (id, price = '12.50') => ({ shop: id % 2 ? '東京' : null, id, name: NAMES[id] ?? `Item ${id}`, price });
const items = Array.from({ length: ITEMS }, (_, at) => item(at + 1));

const database = freshDatabase();
await writing(database, async (store) => {
  const zone = { timezone: 'Europe/London' };
  const table = store.table('items', { ...zone, key: ['shop', 'id'], columns: { price: 'decimal(8,2)' } });
  await table.load(items, { delivery: 'extract', asOf: '2024-07-01' });
  await store.tag('july');
  await table.load([item(1, '20'), ...items.slice(2), item(121), item(122)], {
    delivery: 'extract',
    asOf: '2024-07-02',
  });

  // Two branches send their own files. Load 4 is undone once load 5 has repeated it, and then a day is amended.
  const accounts = store.table('accounts', { ...zone, key: ['branch', 'id'], scope: 'branch' });
  const load = (day, branch, ...balances) =>
    accounts.load(
      balances.map((balance, at) => ({ branch, id: at + 1, balance })),
      { delivery: 'extract', asOf: `2024-01-0${day}`, force: true },
    );
  await load(1, 'n', 10, 20);
  await load(1, 's', 30);
  await load(7, 'n', 11);
  await load(8, 'n', 12);
  await load(9, 'n', 12);
  await accounts.undo({ load: 4 });
  await accounts.amend({ key: ['n', 1], from: '2024-01-03', to: '2024-01-04', set: { balance: 99 } });
});
const ui = await startUi(['--db', database]);
after(() => ui.stop());

async function reply(view, parameters = {}) {
  const found = await ui.json(view, typeof parameters === 'string' ? parameters : { table: 'items', ...parameters });
  assert.equal(found.error, undefined);
  return found;
}

const content = async (view, parameters) => (await reply(view, parameters)).content;
const ids = ({ rows }) => rows.map(([, id]) => Number(id));
const dayOf = (time) => (time === null || time.startsWith('2999') ? 'open' : time.slice(9, 10));

test('the overview counts keys, versions and loads, and has each status and the undone loads', async () => {
  const { sizes, recent, statuses } = await content('tables');
  const [name, ever, now, versions, loads, lastLoad] = sizes.rows[1];
  assert.deepEqual([name, ever, now, versions, loads], ['items', '122', '121', '123', '2']);
  assert.equal(lastLoad, (await content('loads')).items[0].time);
  assert.deepEqual(
    statuses.map(({ table, state }) => `${table} ${state}`),
    ['accounts ok', 'items ok'],
  );
  assert.deepEqual(
    recent.map(
      ({ action, loadId, undoneAt, isScoped }) =>
        `${action} ${loadId}${isScoped ? ' part' : ''}${undoneAt ? ' undone' : ''}`,
    ),
    [
      ...['load 1', 'load 2', 'load 1 part', 'load 2 part', 'load 3 part', 'load 4 part undone', 'load 5 part'],
      ...['undo 4', 'amend 6'],
    ],
  );
});

test('pages hold each row once, in key order with nulls last, at any time and under a tag', async () => {
  const inOrder = [1, 0].flatMap((parity) => items.map(({ id }) => id).filter((id) => id % 2 === parity));
  for (const when of [{ at: '2024-07-01 23:59' }, { 'known-at': 'july' }]) {
    const pages = await Promise.all([1, 2, 3, 4].map((page) => content('rows', { ...when, page })));
    assert.deepEqual(pages.flatMap(ids), inOrder);
    for (const { counts } of pages) assert.equal(counts.total, ITEMS);
  }
});

test('a search finds values as they are shown, in any case and width, and has no wildcards', async () => {
  const expected = {
    "% o'NEIL_\\": [7],
    ＪＲ東日本: [8],
    jr東: [8],
    Škoda: [9],
    šKODA: [9],
    'ガス　(οδος)': [10],
    'CAFÉ a.c': [12],
    'item １２１': [121],
    '２０.００': [1],
    'i.em': [],
  };
  for (const [search, found] of Object.entries(expected))
    assert.deepEqual(ids(await content('rows', { search })), found, search);
});

test('changes have a row for each key, and are counted and filtered by kind', async () => {
  const { page, kinds, changedColumns, from } = await content('changes');
  assert.deepEqual([from, kinds, changedColumns], ['2024-07-01', { added: 2, changed: 1, removed: 1 }, [0, 1]]);
  assert.deepEqual(page.rows[0], ['東京', '1', 'Item 1', '20.00', 'Item 1', '12.50', 'changed']);
  assert.deepEqual(ids(page), [1, 121, 2, 122]);
  const added = await content('changes', { kind: 'added' });
  assert.deepEqual([ids(added.page), added.kinds], [[121, 122], kinds]);
});

test('under an old belief, changes start before the last load that was then known', async () => {
  const { from, kinds } = await content('changes', { 'known-at': 'july' });
  assert.deepEqual([from, kinds], ['2024-06-30', { added: ITEMS, changed: 0, removed: 0 }]);
});

test("a load's page has the periods that it changed, for a part's extract, an undo and an amendment", async () => {
  async function effects(parameters) {
    const { page } = await content('load', { table: 'accounts', ...parameters });
    return page.rows.map(
      ([branch, id, now, was, from, to, restated, kind]) =>
        `${kind} ${branch}${id} ${dayOf(from)}-${dayOf(to)} ${was}>${now}${restated === 'true' ? ' restated' : ''}`,
    );
  }
  assert.deepEqual(await effects({ load: 3 }), ['changed n1 7-open 10>11', 'removed n2 7-open 20>null']);
  assert.deepEqual(await effects({ load: 5 }), []);
  assert.deepEqual(await effects({ load: 4, undo: true }), ['changed n1 8-9 12>11 restated']);
  assert.deepEqual(await effects({ load: 6, kind: 'restated' }), ['changed n1 3-4 10>99 restated']);
});

test('a belief names the entry that brought its values, and the one that ended it', async () => {
  const { content, table } = await reply('key', 'table=accounts&key=n&key=1&beliefs-page=1');
  const names = new Map(table.entries.map(({ time, action, loadId }) => [time, `${action} ${loadId}`]));
  const standing = content.beliefs.items.filter(({ knownTo }) => !knownTo);
  assert.deepEqual(
    standing
      .map(({ values, from, to, broughtAt, endedAt }) =>
        [dayOf(from), dayOf(to), ...values, names.get(broughtAt), names.get(endedAt)].join(),
      )
      .sort(),
    [
      '1,3,10,load 1,amend 6',
      '3,4,99,amend 6,amend 6',
      '4,7,10,load 1,load 3',
      '7,9,11,load 3,undo 4',
      '9,open,12,load 4,',
    ],
  );
});

test("a key's versions and beliefs within a range, also where a part of it is null", async () => {
  const { content, table } = await reply('key', 'table=items&key=&key=2&zoom-from=2024-07-02');
  const [first, second] = table.entries.map(({ time }) => time);
  assert.deepEqual(
    [content.key, content.counts, content.drawn.versions],
    [[null, '2'], { versions: 1, beliefs: 2 }, []],
  );
  assert.deepEqual(content.drawn.beliefs, [
    {
      ...{ values: ['Item 2', '12.50'], from: '2024-07-01 00:00:00+01:00', to: null },
      ...{ knownFrom: first, knownTo: second, broughtAt: first, endedAt: null },
    },
  ]);
});

test("a view's command runs in any folder, and it and the view's SQL give the rows of its download", async () => {
  const views = [
    ['tables', ''],
    ['loads', 'table=items'],
    ['load', 'table=accounts&load=6'],
    ['rows', 'table=items&at=2024-07-01 12:00&known-at=july'],
    ['rows', 'table=items&search=škoda'],
    ['changes', 'table=items&kind=removed'],
    ['key', 'table=items&key=&key=2&null=shop'],
    ['key', 'table=accounts&key=n&key=1&beliefs'],
  ];
  // An engine's own answer has no declared scale, and may spell the names of columns otherwise.
  const rowsOf = (csv) => csv.replace(/^.*\n/, '').replace(/(\.\d*[1-9])0+(?=,|$)|\.0+(?=,|$)/gm, '$1');
  for (const [view, parameters] of views) {
    const { command, sql } = (await reply(view, parameters)).recipes.at(parameters.includes('beliefs') ? 1 : 0);
    const expected = rowsOf(await (await fetch(ui.address(`${view}.csv`, parameters))).text());
    assert.notEqual(expected, '', view);
    const runs = [];
    if (!parameters.includes('search')) runs.push(await shell(`${command} --format csv`, { cwd: folderWith() }));
    if (!command.startsWith('rireki sql'))
      runs.push(await rireki(['sql', '-', '--db', database, '--format', 'csv'], { input: sql }));
    for (const { stdout, stderr } of runs) assert.equal(rowsOf(stdout), expected, `${view}?${parameters}\n${stderr}`);
  }
});
