import assert from 'node:assert/strict';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { gzipSync } from 'node:zlib';
import { rireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { at, event, eventTable, lines, OPEN, START, UNCHANGED } from '../support/events.ts';

const EVENTS = [event('r', { id: 1, name: 'é' }, 0), event('u', { id: 1, name: '履歴' }, 5), event('d', { id: 1 }, 9)];
const HISTORY = [
  [1, 'é', at(0), at(5)],
  [1, '履歴', at(5), at(9)],
];

test('a file gives one history however it was saved', async (t) => {
  const plain = lines(EVENTS);
  const noise = [
    'null',
    { schema: null, payload: null },
    { ts_ms: START },
    { status: 'BEGIN', id: '571', event_count: null },
    { source: {}, databaseName: 'shop', ddl: 'create table t (id int)' },
    { op: 'm', ts_ms: START, source: {}, message: {} },
  ];
  for (const [content, settings] of [
    [`\ufeff${plain.replaceAll('\n', '\r\n\r\n')}`],
    [plain.trimEnd().replace(/("ts_ms":\d+)/g, '$1.0')],
    [gzipSync(plain)],
    [Buffer.from(plain, 'utf16le'), { encoding: 'utf-16' }],
    [JSON.stringify(EVENTS)],
    [EVENTS.map((each) => JSON.stringify(each, null, 2)).join('\n')],
    [lines([...noise, ...EVENTS.map((payload) => ({ payload })), ...EVENTS.toReversed()])],
  ]) {
    const { load, history } = await eventTable(t, settings);
    await load(content);
    assert.deepEqual(await history(), HISTORY);
  }
});

test('log positions are compared as numbers, for each connector', async (t) => {
  const mysql = (file, pos, row) => ({ lsn: null, file: `mysql-bin.${file}`, pos, row });
  const sqlServer = (commit, change, serial) => ({
    ...{ lsn: null, commit_lsn: `00000027:${commit}:0005`, event_serial_no: serial },
    change_lsn: change && `00000027:${change}:0003`,
  });
  const informix = (commit, change) => ({ lsn: null, connector: 'informix', commit_lsn: commit, change_lsn: change });
  const oracle = (commit_scn, scn, rs_id, ssn) => ({ lsn: null, commit_scn, scn, rs_id, ssn });
  const mongodb = (ord, more) => ({ lsn: null, table: null, collection: 'items', ord, ...more });
  for (const positions of [
    [informix('99', '-1'), informix('100', '9'), informix('100', '10'), informix('1000', '8')],
    [
      oracle(null, '99'),
      oracle('100', '98'),
      oracle('111', '110', '0x0a.0010', 9),
      oracle('111', '110', '0x0a.0010', 10),
    ],
    [mongodb(1), mongodb(2), mongodb(10), mongodb(100)],
    [{ lsn: 9 }, { lsn: null, sequence: '["20",null]' }, { lsn: 15, sequence: '["20","15"]' }, { lsn: 21 }],
    [{ lsn: 9, sequence: '[null,"9"]' }, { lsn: 10 }, { lsn: 100 }, { lsn: 99, sequence: '["120","99"]' }],
    [mysql('999999', 999, 9), mysql('999999', 999, 10), mysql('999999', 1000, 0), mysql('1000000', 4, 0)],
    [
      sqlServer('00000758', null, null),
      sqlServer('00000ac0', '00000aa0', 9),
      sqlServer('00000ac0', '00000aa0', 10),
      sqlServer('00000AC0', '00000AB0', 1),
    ],
  ]) {
    const events = positions.map((position, step) => event('u', { id: 1, step }, 0, position));
    const { load, history } = await eventTable(t);
    for (const step of [1, 2, 3]) {
      await load(events.slice(0, step + 1).toReversed());
      assert.deepEqual(await history(), [[1, step, at(0), OPEN]]);
    }
  }
});

test("an incremental snapshot does not overrule later changes, though the connector's clock is ahead", async (t) => {
  const snapshot = { lsn: null, snapshot: 'incremental', sequence: '["1000","1100"]' };
  const { load, table } = await eventTable(t);
  await load([event('r', { id: 1, v: 'old' }, 30, snapshot), event('r', { id: 2, v: 'old' }, 30, snapshot)]);
  await load([event('u', { id: 1, v: 'new' }, 29, { lsn: 1300 }), event('d', { id: 2 }, 29, { lsn: 1500 })]);
  assert.deepEqual(await table.show().toArray(), [{ id: 1, v: 'new' }]);
});

test("MongoDB's collections are told apart, and its documents may lack fields", async (t) => {
  const change = (op, document, second, source) =>
    event(op, JSON.stringify(document), second, { lsn: null, table: null, collection: 'items', ord: 1, ...source });
  const _id = { $oid: '67f4675b' };
  const { load, table } = await eventTable(t, { key: '_id' });
  const snapshot = change('r', { _id, a: 1, b: 1 }, 5, { ts_ms: 0, ord: -1 });
  await load([snapshot, change('c', { _id: { $oid: '1' }, total: 1 }, 0, { collection: 'orders' })]);
  await load([change('u', { _id, a: 2 }, 5)]);
  assert.deepEqual(await table.show().toArray(), [{ _id: JSON.stringify(_id), a: 2, b: null }]);
});

test("Vitess's keyspaces are told apart, and a table remembered without one is still found", async (t) => {
  const from = (keyspace, id) => event('c', { id }, 0, { lsn: null, db: '', schema: null, keyspace });
  const { load, history } = await eventTable(t);
  await assert.rejects(load([from('east', 1), from('west', 2)]), /several tables: east\.items, west\.items/);
  await load([from('east', 1)], { settings: { from_table: '.items' } });
  assert.deepEqual(await history(), [[1, at(0), OPEN]]);
});

test('a file in Latin-1 is told to name its encoding', async (t) => {
  const { load, history } = await eventTable(t);
  const [line, array] = [lines([EVENTS[0]]), JSON.stringify([EVENTS[0]])].map((text) => Buffer.from(text, 'latin1'));
  await assert.rejects(load(line), { code: 'bad_input', message: /line 1: its bytes are not UTF-8.*`encoding`/ });
  await assert.rejects(load(array), { code: 'bad_input', message: /not UTF-8.*`encoding`/ });
  await load(line, { settings: { encoding: 'latin1' } });
  assert.deepEqual(await history(), [[1, 'é', at(0), OPEN]]);
});

test("the time is the commit's, to the microsecond, or else the event's own", async (t) => {
  const { load, history } = await eventTable(t, { timezone: 'Asia/Tokyo' });
  await load([event('r', { id: 1 }, 0, { ts_ms: 0 }), event('c', { id: 2 }, 0, { ts_us: START * 1000 + 7 })]);
  assert.deepEqual(await history(), [
    [1, '2024-01-01 09:00:00.25', OPEN],
    [2, '2024-01-01 09:00:00.000007', OPEN],
  ]);
});

test("a change of key moves the row, and a change of the source's own key does not", async (t) => {
  const { load, history } = await eventTable(t);
  await load([
    event('c', { id: 1, serial: 10 }, 0),
    event('u', { id: 2, serial: 10 }, 1, { before: { id: 1, serial: 10 } }),
    event('d', { id: 2, serial: 10 }, 2),
    event('c', { id: 2, serial: 11 }, 2),
  ]);
  assert.deepEqual(await history(), [
    [1, 10, at(0), at(1)],
    [2, 10, at(1), at(2)],
    [2, 11, at(2), OPEN],
  ]);
});

test('one table of a stream is taken, and is remembered', async (t) => {
  const orders = event('c', { id: 7, total: 1 }, 1, { table: 'orders' });
  const named = await eventTable(t);
  await named.load([orders, ...EVENTS, event('t', null, 2, { table: 'orders' })]);
  await named.load([orders]);
  assert.deepEqual(await named.history(), HISTORY);
  assert.match(named.notices.at(-1), /takes the events of shop\.public\.items, and not those of shop\.public\.orders/);

  const { load, history } = await eventTable(t);
  const events = [orders, event('c', { id: 8 }, 1, { table: 'users' })];
  await assert.rejects(load(events), /several tables: shop\.public\.orders, shop\.public\.users.*`from_table`/);
  await load(events, { settings: { from_table: 'orders' } });
  assert.deepEqual(await history(), [[7, 1, at(1), OPEN]]);
});

const UNREADABLE = [
  ['{"before":null,"after":{"id":', /it is not JSON/],
  ['{"id":1,"name":"a"}', /it has no op/],
  [event('x', { id: 1 }, 1), /its op is "x"/],
  [event('d', null, 1), /a delete that does not hold the key/],
  [event('c', { name: 'a' }, 1), /its row has no key/],
  [event('u', null, 1), /no row in after/],
  [event('c', { id: 3 }, 1, { lsn: 'soon' }), /log position is not a number/],
  [{ op: 'c', after: { id: 3 }, ts_ms: 'noon' }, /no time/],
];

test('an unreadable event stops the load, and is named by its line', async (t) => {
  const { load, store } = await eventTable(t);
  for (const [bad, reason] of UNREADABLE) {
    await assert.rejects(load([EVENTS[0], '', bad]), (error) => {
      assert.equal(error.code, 'bad_input');
      assert.match(error.message, /events-\d\.jsonl, line 3: [\s\S]*`rejects`/);
      assert.match(error.message, reason);
      return true;
    });
  }
  await assert.rejects(load('[{"op": "c"},\n{"op"'), /is not valid JSON/);
  await assert.rejects(load([event('c', { code: 1 }, 0)]), /no column id, which is the key\. They have code/);
  await assert.rejects(store.table('items').history().toArray(), { code: 'not_found' });
});

test('rejects are set aside as they came, and counted; a dry run writes none', async (t) => {
  const rejects = join(folderWith(), 'rejects.jsonl');
  const { load, history, notices } = await eventTable(t, { rejects });
  const bad = UNREADABLE.map(([each]) => each);
  const events = [EVENTS[0], ...bad, ...EVENTS.slice(1)];
  assert.equal((await load(events, { dryRun: true })).new, 1);
  assert.equal(existsSync(rejects), false);
  await load(events);
  assert.match(notices.at(-1), /8 unreadable events set aside in .*\n {2}line 2: it is not JSON/);
  assert.equal((await load(events)).status, 'skipped');
  assert.equal(readFileSync(rejects, 'utf8'), lines(bad));
  assert.deepEqual(await history(), HISTORY);
});

test('a dry run shows the value that a placeholder keeps as unchanged', async (t) => {
  const { load } = await eventTable(t);
  await load([event('c', { id: 1, n: 1, body: 'long' }, 0)]);
  const { sample } = await load([event('u', { id: 1, n: 2, body: UNCHANGED }, 1)], { dryRun: true });
  assert.deepEqual(sample, [{ key: { id: '1' }, change: 'changed', columns: { n: { old: '1', new: '2' } } }]);
});

test('events that are read as plain JSON are pointed to their format', async (t) => {
  const { load } = await eventTable(t, { input: 'jsonl' });
  await assert.rejects(load([event('c', { id: 1 }, 0)]), /no column id.*`input` debezium/);
});

test('deletes and truncates may come before any row', async (t) => {
  const { load, history } = await eventTable(t);
  await load([event('t', null, 20)]);
  await load([EVENTS[2]]);
  await load([{ ts_ms: START }]);
  await load([EVENTS[0], EVENTS[1], event('c', { id: 2, name: 'b' }, 10)]);
  assert.deepEqual(await history(), [...HISTORY, [2, 'b', at(10), at(20)]]);
});

test('the command reads files and stdin, remembers the format, and re-syncs from an extract', async () => {
  const cwd = folderWith({
    'a.jsonl': lines([EVENTS[0]]),
    'b.jsonl': lines([EVENTS[1], event('c', { id: 2, name: 'b' }, 6)]),
    'sync.csv': 'id,name\n1,履歴\n3,c\n',
  });
  const run = async (words, input) => {
    const { status, stdout, stderr } = await rireki(words.split(' '), { cwd, input });
    assert.equal(status, 0, stderr);
    return stdout;
  };
  await run('load items b.jsonl a.jsonl --input debezium --key id');
  await run('load items sync.csv --extract --as-of 2024-01-02');
  // The source has failed over, and its log has started again.
  await run('load items -', lines([event('u', { id: 1, name: 'z' }, 90_000, { lsn: 1 })]));
  assert.deepEqual((await run('history items --format csv')).trimEnd().split('\n'), [
    'id,name,valid_from,valid_to',
    `1,é,${at(0)},${at(5)}`,
    `1,履歴,${at(5)},${at(90_000)}`,
    `1,z,${at(90_000)},${OPEN}`,
    `2,b,${at(6)},${at(86_400)}`,
    `3,c,${at(86_400)},${OPEN}`,
  ]);
});
