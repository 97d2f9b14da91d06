import assert from 'node:assert/strict';
import { test } from 'node:test';
import { objectsInput } from '../../src/sources/objects.ts';
import { loadInput } from '../../src/store/load/one.ts';
import { openSession } from '../../src/store/session.ts';
import { formerPositions, savePositions, storedPositions } from '../../src/store/stream/positions.ts';
import { freshDatabase } from '../support/database.ts';

test("a stream's saved progress counts only until its next load, and a re-sync is not a position", async (t) => {
  const session = await openSession(freshDatabase(), {});
  t.after(() => session.close());
  function load(day, position) {
    const options = { delivery: 'extract', asOf: `2024-01-0${day}`, position: () => position };
    return loadInput(session, 't', { key: 'id' }, objectsInput([{ id: 1, day }], 'replication:t'), options);
  }
  const stored = () =>
    session.read(async (workspace, catalog) => (await storedPositions(workspace, catalog.tables)).get('t'));

  await load(1, 'first');
  for (const position of ['further', 'furthest'])
    await savePositions(session, new Map([['t', { ...(await stored()), position }]]));
  await load(2, 'snapshot 5:9:7');
  const { position, loadId, resyncs } = await stored();
  assert.deepEqual([position, loadId, resyncs.map(({ snapshot }) => snapshot)], ['furthest', 1, ['5:9:7']]);
  await load(3, 'third');
  assert.equal((await stored()).position, 'third');
  assert.deepEqual([...(await session.read((workspace) => formerPositions(workspace, ['t'])))], [['t', 'third']]);
});
