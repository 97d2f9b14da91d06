/** Makes DuckDB behave as an engine without transactions does, so that recovery can be tested in seconds. */
import { statementsFor } from '../../src/engines/duckdb/turn.ts';
import { statementOf } from '../../src/sql/writes.ts';

/** The same object, but for some members. */
export function overriding(target, members) {
  return new Proxy(target, {
    get: (_, name) => members[name] ?? (typeof target[name] === 'function' ? target[name].bind(target) : target[name]),
  });
}

/** Each statement commits by itself, and a commit that stops part-way leaves its locks unfinished, as on Trino. */
export function withoutTransactions(engine) {
  const lacking = { transactions: false, transactionalSchema: false, snapshots: false };
  const dialect = { ...engine.dialect, capabilities: { ...engine.dialect.capabilities, ...lacking } };
  const unfinished = new Set();

  async function run(turn, locks, work) {
    let isCommitting = false;
    const members = {
      dialect,
      committedState: () => undefined,
      followsUnfinished: locks.some((lock) => unfinished.has(lock)),
      async alter(changes) {
        for (const statement of changes.flatMap(statementsFor)) await turn.execute(statement);
      },
      async commit({ vault = [], log, derived = [] }) {
        isCommitting = true;
        for (const write of [...vault, log, ...derived]) await turn.execute(statementOf(write));
        isCommitting = false;
      },
    };
    try {
      const outcome = await work(overriding(turn, members));
      for (const lock of locks) unfinished.delete(lock);
      return outcome;
    } finally {
      if (isCommitting) for (const lock of locks) unfinished.add(lock);
    }
  }

  return {
    dialect,
    workspace: async () => overriding(Object.assign(await engine.workspace(), { transaction: undefined }), { dialect }),
    takeTurn: (locks, work) => engine.takeTurn(locks, (turn) => run(turn, locks, work)),
    unfinishedLocks: async () => [...unfinished],
    write: (statement) => engine.write(statement),
    interrupt: () => engine.interrupt(),
    close: () => engine.close(),
  };
}
