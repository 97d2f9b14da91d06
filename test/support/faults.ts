/** Fails a command at each of its statements in turn, and checks what it leaves. */

import assert from 'node:assert/strict';
import { RirekiError } from '../../src/model/errors.ts';
import { Sql, sql } from '../../src/sql/fragment.ts';
import { openSession } from '../../src/store/session.ts';
import { storeOf } from '../../src/store/store.ts';
import { freshDatabase } from './database.ts';
import { overriding } from './no-transactions.ts';
import { extract, lines, verified } from './stores.ts';

/** The same statement, which the engine itself will refuse when its time comes. */
function spoiled(statement) {
  return new Sql((dialect) => {
    const text = statement.render(dialect);
    const wrong = text.replace(
      /\bselect( distinct)?\b|\bwhere\b/,
      (word) => `${word} no_such_column${word === 'where' ? ' and' : ','}`,
    );
    assert.notEqual(wrong, text);
    return wrong;
  });
}

function spoiledWrite(write) {
  const condition = sql`no_such_column = 1`;
  return { ...write, rows: write.rows && spoiled(write.rows), where: condition, on: condition };
}

/** Makes a turn fail where `isDue(label)` says so. It is asked once for each statement, and once after each commit. */
export function sabotage(turn, isDue) {
  const lost = () => new RirekiError('connection', 'The connection was lost.');
  const wrapped = {
    // Every try reads the catalog and the log, so that those statements can fail too.
    committedState: () => undefined,
    query: (query, options) => turn.query(isDue('query') ? spoiled(query) : query, options),
    stage: (name, query) => turn.stage(name, isDue(`stage ${name}`) ? spoiled(query) : query),
    columnsOf: async (names) => (isDue('columns') ? Promise.reject(lost()) : turn.columnsOf(names)),
    receive: async (...all) => (isDue('receive') ? Promise.reject(lost()) : turn.receive(...all)),
    async alter(changes) {
      const at = changes.findIndex((change) => isDue(`${change.kind} ${change.name ?? change.table.name}`));
      await turn.alter(at < 0 ? changes : changes.slice(0, at));
      if (at >= 0) throw lost();
    },
    async commit({ vault = [], log, derived = [], ...others }) {
      const perhapsSpoiled = (write) => (isDue(`${write.verb} ${write.table}`) ? spoiledWrite(write) : write);
      await turn.commit({
        ...others,
        vault: vault.map(perhapsSpoiled),
        log: perhapsSpoiled(log),
        derived: derived.map(perhapsSpoiled),
      });
      if (isDue('answer to the commit')) throw lost();
    },
  };
  return overriding(turn, wrapped);
}

const CONFIG = {
  tables: {
    t: { key: 'id', satellites: { more: 'w' }, references: { parent: { table: 't', columns: 'parent' } } },
  },
};
const row = (id, v, w = 'w', parent = 1) => ({ id, v, w, parent });
const first = (table) => extract(table, 1, [row(1, 1), row(2, 1), row(3, 1)]);
const daily = (table) => extract(table, 3, [row(1, 2), row(2, 1, 'x', 2), row(4, 1)]);
const both = (table) => first(table).then(() => daily(table));

/** Each has what comes `before` it, and the command to `run`. */
export const COMMANDS = {
  'a first load': { before: async () => {}, run: first },
  'a daily load': { before: first, run: daily },
  'a late load': { before: both, run: (table) => extract(table, 2, [row(1, 7), row(3, 1, 'late'), row(5, 1)]) },
  'a load that changes the definition': {
    before: first,
    run: (table) =>
      extract(
        table,
        3,
        [row('1', 1.5), row('2', 1), row('x', 1)].map((each) => ({ ...each, added: 'n' })),
      ),
  },
  'a load that renames a column, and changes a type in a commit of its own': {
    before: first,
    run: (table) =>
      extract(table, 3, [row(1, 1.5), row(2, 1)], { settings: { columns: { v: 'float', x: { renamed_from: 'w' } } } }),
  },
  'an undo': { before: both, run: (table) => table.undo() },
  'an undo of an old load': {
    before: (table) => both(table).then(() => extract(table, 4, [row(1, 2), row(2, 1), row(3, 1)])),
    run: (table) => table.undo({ load: 2 }),
  },
  'an amendment': {
    before: both,
    run: (table) => table.amend({ key: 1, from: '2024-01-02', to: '2024-01-05', set: { v: 9, parent: 3 } }),
  },
  'a load within an amended period': {
    before: (table) =>
      first(table).then(() => table.amend({ key: 1, from: '2024-01-02', to: '2024-01-05', set: { parent: 3 } })),
    run: daily,
  },
  'an extract of a part': {
    before: (table) => extract(table, 1, [row(1, 1), row(2, 1)], { settings: { scope: 'id' } }),
    run: (table) => extract(table, 2, [row(3, 1)], { covers: { id: [2, 3] } }),
  },
  'an erasure': { before: both, run: (table) => table.erase(2) },
  'a rebuild': {
    before: both,
    run: (table) => table.rebuild({ settings: { hub: 'other', ignore: 'v' }, force: true }),
  },
  'a drop': { before: first, run: (table) => table.drop() },
};

const COUNTED = ['tracking_t', 'sat_t', 'sat_t_more', 'link_t_parent', 'latest_t', 't_current'];
/** Keys are counted in `latest_t`, since a recovery also deletes the superseded rows that a load may leave there. */
const countOf = (name) => `(select count(${name === 'latest_t' ? 'distinct c0' : '*'}) from ${name}) as in_${name}`;

/** What the next command sees, leftovers included. A change of definition may outlive its load, so types do not count. */
async function stateOf(store) {
  const log = (await store.log().toArray()).map(({ action, load_id }) => `${action} ${load_id}`);
  const history = await store
    .table('t')
    .history()
    .toArray()
    .catch((error) => (error.code === 'not_found' ? null : Promise.reject(error)));
  const counts = history ? await lines(store.sql(`select ${COUNTED.map(countOf)}`)) : [];
  const versions = (history ?? []).map((version) => Object.values(version).filter((value) => value !== null));
  const plain = (value) => (Number.isNaN(Number(value)) ? value : Number(value));
  return {
    log,
    versions: versions.map((version) => version.map(plain).join()),
    counts: counts.filter((line) => /[1-9]/.test(line)),
  };
}

/** Changes whenever a definition, or a note that one is being applied, is saved. */
function revisionsOf(session) {
  return session.read(async (_, catalog) =>
    ['table', 'hub', 'change', 'overhaul'].map((kind) => catalog.revisionOf(kind, 't')).join(),
  );
}

async function prepared(command, wrap) {
  const session = await openSession(freshDatabase(), { config: CONFIG });
  session.engine = wrap(session.engine);
  const store = storeOf(session);
  await command.before(store.table('t'));
  // A session looks for the catalog only once. After that, every try has the same statements.
  await session.write({ locks: ['t'] }, async () => {});
  const takeTurn = session.engine.takeTurn.bind(session.engine);
  async function runFailing(isDue) {
    session.engine.takeTurn = (locks, work) => takeTurn(locks, (turn) => work(sabotage(turn, isDue)));
    await command.run(store.table('t')).finally(() => {
      session.engine.takeTurn = takeTurn;
    });
  }
  return { session, store, runFailing, revisions: await revisionsOf(session) };
}

/**
 * After each failure, the next command must find the state before or the state after, and from the state before, a
 * second try must reach the state after. `only` picks the statements by their labels. `wrap` may replace the engine.
 * Gives what each failure left.
 */
export async function failAtEachStatement(command, only = /./, wrap = (engine) => engine) {
  const labels = [];
  let place = await prepared(command, wrap);
  const before = await stateOf(place.store);
  await place.runFailing((label) => !labels.push(label));
  const after = await stateOf(place.store);
  assert.notDeepEqual(after, before);
  let isAsPrepared = false;
  const outcomes = [];
  try {
    for (const [nth, label] of labels.entries()) {
      if (!only.test(label)) continue;
      if (!isAsPrepared) place = await place.store.close().then(() => prepared(command, wrap));
      const where = `after failing at statement ${nth + 1} of ${labels.length}, ${label}`;
      let seen = 0;
      await assert.rejects(
        place.runFailing(() => seen++ === nth),
        { message: /no_such_column|was lost/i },
        where,
      );
      const state = await stateOf(place.store);
      const isDone = state.log.length > before.log.length;
      assert.deepEqual(state, isDone ? after : before, where);
      outcomes.push(`${label}: ${isDone ? 'after' : 'before'}`);
      // A failure that left nothing at all needs no second try of its own: the next one is that.
      isAsPrepared = !isDone && (await revisionsOf(place.session)) === place.revisions;
      if (isAsPrepared) continue;
      if (!isDone) await command.run(place.store.table('t'));
      assert.deepEqual(await stateOf(place.store), after, `on a second try ${where}`);
      await verified(place.store);
    }
  } finally {
    await place.store.close();
  }
  return outcomes;
}
