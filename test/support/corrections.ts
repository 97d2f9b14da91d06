/** Random scopes, undos, amendments and erasures, to go among a scenario's deliveries. */
import assert from 'node:assert/strict';
import fc from 'fast-check';
import { identity, same } from './model.ts';
import { keyRow, times, VALUE_NAMES } from './scenarios.ts';

/** What may follow a load. A `pick` chooses among the loads or keys that there are by then. */
export const corrections = fc.oneof(
  { weight: 5, arbitrary: fc.record({ action: fc.constant('undo'), pick: fc.nat(20) }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constant('undo to'), pick: fc.nat(20) }) },
  { weight: 1, arbitrary: fc.record({ action: fc.constant('erase') }) },
  {
    weight: 4,
    arbitrary: fc.record({
      action: fc.constant('amend'),
      pick: fc.nat(20),
      ends: fc.uniqueArray(times, { minLength: 2, maxLength: 2 }),
      set: fc.constantFrom({ 0: 'a' }, { 0: 'z' }, { 0: null }, { 1: 1.5 }, { 0: 'b', 1: 7 }, undefined),
    }),
  },
);

export const coverages = fc.constantFrom('rows', 'rows', 'all', [1], [1, null]);

/** A table with a composite key gets the scope `id`. Its extracts then cover their rows' values, stated ones, or all. */
export function withCoverage(shape, delivery, how) {
  if (!shape.composite || delivery.kind !== 'extract') return delivery;
  if (how === 'all') return { ...delivery, covers: 'all' };
  if (how === 'rows') return { ...delivery, covered: delivery.rows.map(({ key }) => key[0]) };
  const rows = delivery.rows.filter(({ key }) => how.includes(key[0]));
  return { ...delivery, rows, covers: { id: how }, covered: how };
}

/** Makes one of the `corrections`, in the table and in the model. */
export async function correct({ table, shape, model, erased }, { action, pick, ends, set }) {
  const standing = model.standing();
  const { id } = standing[pick % standing.length] ?? {};
  if (action === 'undo' && id) {
    const before = model.versions();
    const { changes } = pick % 3 ? {} : await table.undo({ load: id, dryRun: true });
    await table.undo({ load: id });
    model.undo(id);
    const lacking = (versions, others) => versions.filter((one) => !others.some((other) => same(one, other))).length;
    const expected = [lacking(model.versions(), before), lacking(before, model.versions())];
    if (changes) assert.deepEqual([changes.versionsAdded, changes.versionsRemoved], expected, 'the dry run');
  }
  if (action === 'undo to' && id) {
    await table.undo({ to: id });
    for (const later of standing.filter((load) => load.id > id)) model.undo(later.id);
  }
  // Another key keeps the erased one's scope value, and with it the record of which extracts covered that.
  const [key, other] = shape.composite
    ? [
        [1, null],
        [1, 'x'],
      ]
    : [[2], [1]];
  const exists = (wanted) => model.versions().some((version) => same(version.key, wanted));
  if (action === 'erase' && exists(key) && exists(other)) {
    await table.erase(keyRow(shape, key));
    model.erase(key);
    erased.add(identity(key));
  }
  const versions = model.versions();
  if (action === 'amend' && versions.length) {
    const period = { key: versions[pick % versions.length].key, from: Math.min(...ends), to: Math.max(...ends), set };
    const values = set && Object.fromEntries(Object.entries(set).map(([at, value]) => [VALUE_NAMES[at], value]));
    const { loadId } = await table.amend({
      key: keyRow(shape, period.key),
      from: new Date(period.from),
      to: new Date(period.to),
      ...(values ? { set: values } : { remove: true }),
    });
    assert.equal(loadId, model.amend([period]));
  }
}
