import assert from 'node:assert/strict';
import { test } from 'node:test';
import { objectsInput } from '../../src/sources/objects.ts';
import { loadInput } from '../../src/store/load/one.ts';
import { undo } from '../../src/store/operations/undo.ts';
import { openSession } from '../../src/store/session.ts';
import { formerPositions, savePositions, storedPositions } from '../../src/store/stream/positions.ts';
import { lastPosition } from '../../src/vault/log/log.ts';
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

test('the undo of an old load sets the position back to before it, until the source is read again', async (t) => {
  const session = await openSession(freshDatabase(), {});
  t.after(() => session.close());
  function load(day, position, source = 'kafka:t') {
    const options = { delivery: 'partial', asOf: `2024-01-0${day}`, position: () => position };
    return loadInput(session, 't', { key: 'id' }, objectsInput([{ id: day }], source), options);
  }
  const position = () => session.read((workspace, catalog) => lastPosition(workspace, catalog.table('t')));

  await load(1, '100');
  await load(2, '200');
  await load(3, undefined, 'fix.csv');
  await load(4, '300');
  await undo(session, 't', { load: 3 });
  assert.equal(await position(), '300');
  await undo(session, 't', { load: 2 });
  assert.equal(await position(), '100');
  await load(2, '300');
  assert.equal(await position(), '300');
});
