import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import fc from 'fast-check';
import { open } from '../../src/index.ts';
import { freshDatabase, onEngine } from '../support/database.ts';
import { Model } from '../support/model.ts';
import {
  acrossClockChange,
  check,
  deliver,
  freshTable,
  scenarios,
  shapes,
  stretchRow,
  versionRow,
} from '../support/scenarios.ts';

const store = await open(freshDatabase());
after(() => store.close());

const maxLoads = onEngine({ trino: 4, bigquery: 5, other: 7 });

test('across a change of the clocks, the history follows the rules after every load, and verifies', () =>
  check(
    { duckdb: 8, postgres: 4, other: 1 },
    scenarios({ maxLoads, minLoads: 3 }).map(acrossClockChange),
    async ({ shape, deliveries }) => {
      const { table } = freshTable(store, shape);
      const model = new Model();
      for (const delivery of deliveries) {
        await deliver(table, shape, delivery);
        const loadId = model.load(delivery);
        const expected = model.versions().map((version) => versionRow(shape, version));
        assert.deepEqual(await table.history().toArray(), expected, `after load ${loadId}`);
      }
      assert.deepEqual((await table.verify()).problems, []);
    },
  ));

/** A table starts with an integer `id`, a text `v` and an integer `n`. Each of these changes its definition. */
const CHANGES = {
  'nothing changes': (state) => state,
  'the key becomes text': (state) => ({ ...state, keyType: 'text' }),
  'n widens': (state) => ({ ...state, numberType: state.numberType === 'integer' ? 'decimal(24,2)' : 'text' }),
  'v is renamed': (state) => ({ ...state, names: [`v${state.names.length}`, ...state.names] }),
  'a column is added': (state) => ({ ...state, hasExtra: true }),
  'the history gets a flag': (state) => ({ ...state, history: { current: 'is_current' } }),
};
const FIRST_STATE = { keyType: 'integer', numberType: 'integer', names: ['v'], hasExtra: false };

function settingsIn({ keyType, numberType, names: [name, before], history }, shape) {
  return {
    key: 'id',
    deleted: 'gone',
    ...(shape.hasTime && { time: 'at' }),
    ...(shape.hasSequence && { sequence: 'seq' }),
    timezone: shape.timezone,
    time_type: shape.timeType,
    open_end: shape.openEnd,
    history,
    columns: { id: keyType, n: numberType, [name]: { type: 'text', renamed_from: before } },
  };
}

/** A row of a scenario, with values that only the types of the time can hold. Keys 5, 10 and 15 sort otherwise as text. */
function rowIn({ keyType, numberType, hasExtra }, { key: [id], values: [v, x], ...row }) {
  const wide = { integer: 10, text: 'ten' }[numberType] ?? 10.5;
  return {
    ...row,
    key: [keyType === 'text' && id === 3 ? 'A7' : id * 5],
    values: [v, x === null ? null : Number.isNaN(x) ? wide : 9, hasExtra && v === 'b' ? 'extra' : null],
  };
}

const plain = (value) => (value === null || Number.isNaN(Number(value)) ? value : Number(value));

test('when the definition changes between loads, the history follows the rules, and past answers keep their types', () =>
  check(
    { duckdb: 6, postgres: 4, other: 1 },
    scenarios({ maxLoads, minLoads: 4, shape: shapes.map((shape) => ({ ...shape, composite: false })) }),
    fc.array(fc.constantFrom(...Object.keys(CHANGES)), { minLength: maxLoads, maxLength: maxLoads }),
    async ({ shape, deliveries }, changes) => {
      const { name } = freshTable(store, shape);
      const [model, answers] = [new Model(), []];
      let state = FIRST_STATE;
      const read = async (options) =>
        (await store.table(name).history(options).toArray()).map((row) => [
          ...[row.id, row[state.names[0]], row.n, row.extra ?? null],
          ...[row.valid_from, row.valid_to],
        ]);
      for (const [at, { rows, ...delivery }] of deliveries.entries()) {
        if (at) state = CHANGES[changes[at]](state);
        const own = { ...delivery, rows: rows.map((row) => rowIn(state, row)) };
        await deliver(store.table(name, settingsIn(state, shape)), shape, own, ({ values: [v, n, extra] }) => ({
          ...{ [state.names[0]]: v, n },
          ...(state.hasExtra && { extra }),
        }));
        model.load(own);
        answers.push(await read());
        const expected = model
          .versions()
          .map((one) => [...one.key, ...one.values, ...Object.values(stretchRow(shape, one))]);
        const asLines = (versions) => versions.map((version) => JSON.stringify(version.map(plain))).sort();
        assert.deepEqual(asLines(answers[at]), asLines(expected), `after load ${at + 1}`);
      }
      for (const [at, answer] of answers.entries()) {
        assert.deepEqual(await read({ afterLoad: at + 1 }), answer, `as known after load ${at + 1}`);
      }
      assert.deepEqual((await store.table(name).verify()).problems, []);
    },
  ));
