/**
 * A random test for any database whose log can be followed: whatever happens to the source, to `follow` and to the
 * history, catching up leaves the history equal to the source.
 *
 * The source has a table `items (id, n, body)`, keyed by `id`, in which `body` can hold large values. It provides:
 * - `settings`: the followed table's settings, with its `source`
 * - `resync`: the arguments with which `load` reads the live table
 * - `transaction(statements)`: runs them together, and rolls back if one fails
 * - `columns()`: the names of its columns; `rows()`: its rows as objects; `clock()`: its time as ISO text, to the microsecond
 * - `statements`: its own SQL for `changeType`, `replaceTable` and `deleteOldest(id)`
 */
import assert from 'node:assert/strict';
import { copyFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import fc from 'fast-check';
import { folderWith } from './database.ts';
import { followed } from './following.ts';

const id = fc.integer({ min: 1, max: 8 });
const small = fc.integer({ min: 0, max: 3 });
const extra = fc.constantFrom('x', 'y');
const op = (name, weight, ...values) => ({ weight, arbitrary: fc.tuple(fc.constant(name), ...values) });

const large = (seed) => `repeat(md5('${seed}'), 70)`;
const insert = (key, value) => `insert into items (id, body) values (${key}, ${large(value)})`;

/** Each gives SQL from its values. `n` is the name that the column `n` has at the time. */
const ROW_CHANGES = {
  put: (_, key, value) => [`delete from items where id = ${key}`, insert(key, value)],
  update: ({ n }, key, value) => [`update items set ${n} = ${value} where id >= ${key}`],
  rewriteBody: (_, key, value) => [`update items set body = ${large(value)} where id = ${key}`],
  delete: (_, key) => [`delete from items where id = ${key}`],
  move: (_, from, to) => [`delete from items where id = ${to}`, `update items set id = ${to} where id = ${from}`],
  shift: (_, from, by) => [`update items set id = id + ${by} where id >= ${from}`, 'delete from items where id > 8'],
  swap: (_, a, b) => [`update items set id = ${a + b} - id where id in (${a}, ${b})`],
  insertThenDelete: ({ statements }, key, value) => [insert(key, value), statements.deleteOldest(key)],
  truncate: (_, key) => ['truncate table items', insert(key, 0), insert(key + 1, 1)],
};

const SCHEMA_CHANGES = {
  addColumn: (_, name, value) => [`alter table items add column ${name} int${value ? ` default ${value}` : ''}`],
  dropColumn: (_, name) => [`alter table items drop column ${name}`],
  renameColumn(table) {
    const from = table.n;
    table.n = from === 'n' ? 'm' : 'n';
    return [`alter table items rename column ${from} to ${table.n}`];
  },
  changeType: ({ statements, n }) => [statements.changeType(n)],
  replaceTable: ({ statements }) => [statements.replaceTable],
};

const rowChanges = [
  op('put', 5, id, small),
  op('update', 4, id, small),
  op('rewriteBody', 1, id, small),
  op('delete', 2, id),
  op('move', 2, id, id),
  op('shift', 3, id, fc.integer({ min: 1, max: 2 })),
  op('swap', 3, id, id),
  op('insertThenDelete', 2, id, small),
];
const rareChanges = [
  op('truncate', 2, id),
  op('addColumn', 3, extra, small),
  op('dropColumn', 2, extra),
  op('renameColumn', 2),
  op('changeType', 1),
  op('replaceTable', 1),
];
const transactionOf = (...changes) => fc.array(fc.oneof(...changes), { minLength: 1, maxLength: 4 });

const action = fc.oneof(
  op('commit', 12, transactionOf(...rowChanges)),
  op('commit', 4, transactionOf(...rowChanges, ...rareChanges)),
  op('resync', 1),
  op('backUp', 1),
  op('restore', 1),
  op('undo', 1),
  op('kill', 1, fc.integer({ min: 0, max: 400 })),
);

/** Rounds of actions, each of which ends with a `follow --once` of some batch size. */
export const rounds = (count) =>
  fc.array(
    fc.record({ actions: fc.array(action, { minLength: 2, maxLength: 7 }), batchSize: fc.constantFrom(6, 1000, 1000) }),
    { minLength: count, maxLength: count },
  );

const COLUMNS = { n: { aliases: ['m'] }, x: { optional: true }, y: { optional: true } };

const comparable = (rows) =>
  rows
    .map((row) =>
      [row.id, row.n ?? row.m, row.x, row.y, row.body].map((value) => String(value ?? null).slice(0, 40)).join(),
    )
    .sort();

export async function checkFollowing(context, source, plannedRounds) {
  const file = join(folderWith(), 'history.duckdb');
  const items = followed(context, { ...source.settings, columns: COLUMNS }, file);
  const withTable = (work) => items.withStore((store) => work(store.table('items')));
  /** The source after each commit. It stops at whatever may leave a stretch of the history without its changes. */
  let moments = [];
  let isLogComplete = true;

  const actions = {
    async commit(changes) {
      const table = { statements: source.statements, n: (await source.columns()).includes('m') ? 'm' : 'n' };
      const statements = changes.flatMap(([name, ...values]) =>
        ({ ...ROW_CHANGES, ...SCHEMA_CHANGES })[name](table, ...values),
      );
      await source.transaction(statements);
      if (changes.some(([name]) => name in SCHEMA_CHANGES)) isLogComplete = false;
      if (isLogComplete) moments.push({ at: await source.clock(), rows: await source.rows() });
    },
    resync: () =>
      withTable((table) => table.load(source.resync[0], { ...source.resync[1], delivery: 'extract', force: true })),
    async backUp() {
      // Opening the file takes in the write-ahead log that a killed process left.
      await items.log();
      copyFileSync(file, `${file}.backup`);
    },
    restore() {
      rmSync(`${file}.wal`, { force: true });
      copyFileSync(`${file}.backup`, file);
      [moments, isLogComplete] = [[], false];
    },
    async undo() {
      const log = await items.log();
      if (log.length - 2 * log.filter(({ action }) => action === 'undo').length > 1)
        await withTable((table) => table.undo());
      [moments, isLogComplete] = [[], false];
    },
    async kill(milliseconds) {
      await actions.commit([
        ['put', 1, 1],
        ['update', 1, 4 + milliseconds],
      ]);
      const { child, ended, until } = items.start('--batch-size', '4', '--every', '0s');
      await until(/load \d+/);
      await setTimeout(milliseconds);
      child.kill('SIGKILL');
      await ended;
    },
  };

  try {
    await items.catchUp();
    await actions.backUp();
    for (const [round, { actions: planned, batchSize }] of plannedRounds.entries()) {
      [moments, isLogComplete] = [[], true];
      for (const [name, ...values] of planned) await actions[name](...values);
      await items.catchUp({ batchSize });
      moments.push({ at: undefined, rows: await source.rows() });
      await withTable(async (table) => {
        for (const { at, rows } of moments) {
          const story = `round ${round}, at ${at ?? 'its end'}\n${items.notices.join('\n')}`;
          assert.deepEqual(comparable(await table.show({ at }).toArray()), comparable(rows), story);
        }
      });
    }
    const { problems } = await withTable((table) => table.verify());
    assert.deepEqual(problems, []);
  } finally {
    await items.withStore((store) => store.unfollow('items'));
  }
}
