import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { rireki } from '../support/cli.ts';
import { folderWith } from '../support/database.ts';
import { at, event, OPEN, START, UNCHANGED, withSchema } from '../support/events.ts';
import { followed, killRepeatedly } from '../support/following.ts';
import { brokers, KafkaConsumer, newTopic, PARTITIONS } from './support.ts';

const below = (limit) => Math.floor(Math.random() * limit);

/** A table's changes, one a second, and the versions that it went through. */
function changes(count) {
  const current = new Map();
  const versions = [];
  const events = Array.from({ length: count }, (_, second) => {
    const id = below(40);
    const old = current.get(id);
    old?.splice(4, 1, at(second));
    current.delete(id);
    if (old && below(8) === 0) return event('d', { id }, second);
    const keeps = old && below(2) === 0;
    current.set(id, [id, second, keeps ? old[2] : `text ${second}`, at(second), OPEN]);
    versions.push(current.get(id));
    return event(old ? 'u' : 'c', { id, n: second, body: keeps ? UNCHANGED : `text ${second}` }, second);
  });
  return { events, versions: versions.sort(([a], [b]) => a - b) };
}

test('killed and restarted over partitions with repeats and disorder, follow takes each message once', async (t) => {
  const { send, source } = await newTopic(t, { 'compression.codec': 'zstd' });
  const { events, versions } = changes(1500);
  const messages = events
    .flatMap((value, place) => (below(5) ? [value] : [value, value]).map(() => ({ value, place: place + below(400) })))
    .sort((a, b) => a.place - b.place)
    .map(({ value }) => ({ value, partition: below(PARTITIONS) }));
  await send(messages);
  const items = followed(t, { key: 'id', source });
  await killRepeatedly(items, 4, '--batch-size', '50');
  await items.catchUp({ batchSize: 400 });
  assert.deepEqual(await items.history(), versions);
  assert.equal(
    (await items.log()).reduce((sum, load) => sum + load.rows_read, 0),
    messages.length,
  );
  assert.deepEqual(await items.catchUp(), []);
});

test("a delete takes its key from the message, and others' events and tombstones make no load", async (t) => {
  const { send, source } = await newTopic(t, { 'compression.codec': 'lz4' });
  const items = followed(t, { key: 'id', source });
  await send([{ value: event('c', { id: 1, n: 0 }, 0) }]);
  await items.catchUp();
  await send([{ value: event('d', null, 1), key: { schema: { type: 'struct' }, payload: { id: 1 } } }]);
  await items.catchUp();
  await send([{ value: null, key: { id: 1 } }, { value: event('c', { id: 2, n: 0 }, 2, { table: 'orders' }) }]);
  assert.deepEqual(await items.catchUp(), []);
  assert.deepEqual(await items.history(), [[1, 0, at(0), at(1)]]);
});

test("plain rows take their message's time, and a tombstone deletes its key", async (t) => {
  const { send, source } = await newTopic(t);
  const items = followed(t, { key: 'id', source });
  const message = (second, value, key) => ({ value, key, time: START + second * 1000 });
  const { schema } = withSchema([
    { field: 'id', type: 'int32' },
    { field: 'code', type: 'string' },
  ]);
  await send([
    message(0, { id: 1, code: 7, payload: 'a' }),
    message(0, { id: 1, code: 8, payload: 'a' }),
    message(1, { id: 2, code: '007', payload: 'b' }),
  ]);
  await items.catchUp();
  await send([message(2, null, '1'), message(3, null, { id: 2 })]);
  await items.catchUp();
  await send([message(4, { schema: schema.fields[0], payload: { id: 1, code: '9' } })]);
  await items.catchUp();
  assert.deepEqual(await items.history(), [
    [1, '8', 'a', at(0), at(2)],
    [1, '9', null, at(4), OPEN],
    [2, '007', 'b', at(1), at(3)],
  ]);
});

test('plain rows may bring their own time', async (t) => {
  const { send, source } = await newTopic(t);
  const items = followed(t, { key: 'id', time: 'updated_at', source });
  await send([
    { value: { id: 1, n: 2, updated_at: at(5) } },
    { value: { id: 1, n: 1, updated_at: at(0) }, partition: 1 },
    { value: null, key: '1', time: START + 9000 },
  ]);
  await items.catchUp();
  assert.deepEqual(await items.history(), [
    [1, 1, at(0), at(5)],
    [1, 2, at(5), at(9)],
  ]);
});

test('an unreadable message stops follow at its offset, until it may be set aside', async (t) => {
  const { send, source, topic } = await newTopic(t);
  const avro = Buffer.from([0, 0, 0, 0, 1, 0xff]);
  await send([{ value: event('c', { id: 1 }, 0) }, { value: avro }, { value: event('c', { id: 2 }, 1) }]);
  const database = join(folderWith(), 'history.duckdb');
  const { status, stderr } = await rireki(['follow'], followed(t, { key: 'id', source }, database));
  assert.equal(status, 1);
  assert.ok(stderr.includes(`${topic}[0] offset 1: it is not JSON (it looks like Avro`), stderr);
  const rejects = join(folderWith(), 'rejects');
  const items = followed(t, { key: 'id', source, rejects }, database);
  await items.catchUp();
  await items.catchUp();
  assert.equal((await items.history()).length, 2);
  assert.deepEqual(readFileSync(rejects), Buffer.concat([avro, Buffer.from('\n')]));
});

/** Sends more than the 5 MB that the mock keeps of a partition. */
async function overflow(send) {
  for (let id = 1; id <= 12; id++) await send([{ value: { id, text: `x${randomBytes(300_000).toString('hex')}` } }]);
}

test('messages that Kafka deleted unread are not passed over unless the user says so', async (t) => {
  const { send, source } = await newTopic(t);
  const database = join(folderWith(), 'history.duckdb');
  const items = followed(t, { key: 'id', source }, database);
  await send([{ value: { id: 0, text: 'first' } }]);
  await items.catchUp();
  await overflow(send);
  await assert.rejects(items.catchUp(), { code: 'guard', message: /has deleted \d+ messages.*auto\.offset\.reset/ });
  const kafka = { ...source.kafka, options: { 'auto.offset.reset': 'earliest' } };
  const skipping = followed(t, { key: 'id', source: { kafka } }, database);
  await skipping.catchUp();
  assert.match(skipping.notices.join(), /Going on from offset/);
  assert.equal((await skipping.history()).at(-1)[0], 12);
});

test("another history's progress in the same consumer group does not hide deleted messages", async (t) => {
  const { send, source } = await newTopic(t);
  const [behind, ahead] = [followed(t, { key: 'id', source }), followed(t, { key: 'id', source })];
  await send([{ value: { id: 0, text: 'first' } }]);
  await behind.catchUp();
  await overflow(send);
  await ahead.catchUp();
  await assert.rejects(behind.catchUp(), { code: 'guard', message: /has deleted \d+ messages/ });
});

/** Makes the stored position look as if it was read `hours` ago. */
async function agePosition(items, hours) {
  const position = JSON.parse((await items.log()).at(-1).source_position);
  const time = Date.now() - hours * 3_600_000;
  const aged = JSON.stringify({ ...position, readAt: time, caughtUpAt: time });
  await items.withStore((store) => store.execute(`update rireki_loads set source_position = '${aged}'`));
}

test("a position that only other tables' events have moved is stored once an hour", async (t) => {
  const { send, source } = await newTopic(t);
  const items = followed(t, { key: 'id', source });
  await send([{ value: event('c', { id: 1, n: 0 }, 0) }]);
  await items.catchUp();
  await agePosition(items, 2);
  assert.deepEqual(await items.catchUp(), []);
  await send([{ value: event('c', { id: 2 }, 1, { table: 'orders' }) }]);
  assert.deepEqual(
    (await items.catchUp()).map(({ rows }) => rows),
    [0],
  );
  await send([{ value: event('c', { id: 3 }, 2, { table: 'orders' }) }]);
  assert.deepEqual(await items.catchUp(), []);
  const { offsets } = JSON.parse((await items.log()).at(-1).source_position);
  assert.equal(offsets[source.kafka.topic][0], 2);
  assert.deepEqual(await items.history(), [[1, 0, at(0), OPEN]]);
});

test('skipped offsets get a warning if the position is older than tombstones are kept', async (t) => {
  const { send, source } = await newTopic(t);
  // The mock does not compact, so the client is made to miss the tombstones, as it would after compaction.
  const { consume } = KafkaConsumer.prototype;
  t.mock.method(KafkaConsumer.prototype, 'consume', function (count, done) {
    consume.call(this, count, (error, messages) =>
      done(
        error,
        messages?.filter(({ value }) => value),
      ),
    );
  });
  await send([{ value: { id: 1 } }]);
  for (const [hours, options, isCompacted, isWarned] of [
    [25, undefined, false, false],
    [23, undefined, true, false],
    [25, { 'delete.retention.ms': 604_800_000 }, true, false],
    [25, undefined, true, true],
  ]) {
    const items = followed(t, { key: 'id', source: { kafka: { ...source.kafka, options } } });
    await items.catchUp();
    await agePosition(items, hours);
    await send([...(isCompacted ? [{ key: '1', value: null }] : []), { value: { id: 2 } }]);
    await items.catchUp();
    assert.equal(/may have removed deletes/.test(items.notices.join()), isWarned);
  }
});

test("a delete from MongoDB takes the document's id from the message's key", async (t) => {
  const { send, source } = await newTopic(t);
  const items = followed(t, { key: '_id', source });
  const mongodb = { lsn: null, table: null, collection: 'items', ord: 1 };
  const key = { schema: { type: 'struct' }, payload: { id: '{"$oid" : "67f4"}' } };
  await send([{ key, value: event('c', '{"_id": {"$oid": "67f4"},"n": 1}', 0, mongodb) }]);
  await items.catchUp();
  await send([{ key, value: event('d', null, 1, mongodb) }]);
  await items.catchUp();
  assert.deepEqual(await items.history(), [['{"$oid":"67f4"}', 1, at(0), at(1)]]);
});

test('new messages are loaded as they come, until SIGTERM', async (t) => {
  const { send, source } = await newTopic(t);
  const { child, ended, until } = followed(t, { key: 'id', source }).start('--format', 'jsonl');
  for (const id of [1, 2]) {
    await send([{ value: { id }, partition: id }]);
    await until(new RegExp(`"load_id":${id},.*"lag_seconds":`));
  }
  child.kill('SIGTERM');
  assert.equal((await ended).status, 0);
});

test('TLS and SASL reach the client, and its refusals show no password', async (t) => {
  const sasl = { mechanism: 'plain', username: 'reader', password: 's3cret' };
  for (const [security, message] of [
    [{ ssl: { ca_location: join(folderWith(), 'missing.pem') }, sasl }, /refused its settings: ssl\.ca\.location/],
    [{ sasl: { ...sasl, mechanism: 'riddle' } }, /Unsupported SASL mechanism: RIDDLE/i],
    [{ sasl, options: { 'no.such.property': 1 } }, /no\.such\.property/],
  ]) {
    const items = followed(t, { key: 'id', source: { kafka: { brokers, topic: 'unread', ...security } } });
    const { status, stderr } = await rireki(['follow'], items);
    assert.notEqual(status, 0);
    assert.match(stderr, message);
    assert.doesNotMatch(stderr, /s3cret|\n\s+at /);
  }
});

test('after the undo of an old load, its messages are read again, and only once', async (t) => {
  const { send, source } = await newTopic(t);
  const items = followed(t, { key: 'id', source });
  for (const id of [1, 2, 3]) {
    await send([{ value: event('c', { id }, id) }]);
    await items.catchUp();
  }
  const whole = await items.history();
  await items.withStore((store) => store.table('items').undo({ load: 2 }));
  assert.equal((await items.history()).length, 2);
  assert.deepEqual(
    (await items.catchUp()).map(({ rows }) => rows),
    [2],
  );
  assert.deepEqual(await items.history(), whole);
  assert.deepEqual(await items.catchUp(), []);
});
