import assert from 'node:assert/strict';
import { test } from 'node:test';
import fc from 'fast-check';
import { at, event, eventTable, lines, OPEN, UNCHANGED, withSchema } from '../support/events.ts';

const ID = { field: 'id', type: 'int32' };
const logical = (type, name, parameters) => ({
  type,
  name: name.includes('.data.') || name.startsWith('time.') ? name.replace(/^time/, 'io.debezium.time') : name,
  parameters,
});
const decimal = (scale, precision) =>
  logical('bytes', 'org.apache.kafka.connect.data.Decimal', { scale, 'connect.decimal.precision': precision });
const base64 = (hex) => Buffer.from(hex, 'hex').toString('base64');

/** Numbers that JavaScript cannot hold are written as `#digits`. */
const exactly = (events) => lines(events).replace(/"#([^"]+)"/g, '$1');

async function current({ store }) {
  const rows = await store.sql('select columns(*)::varchar from items_current order by id').toArray();
  return rows.map(({ id, valid_from, valid_to, ...values }) => values);
}

test('a schema says exactly what each value means', async (t) => {
  const cases = {
    price: [decimal('2', '10'), base64('3039'), '123.45'],
    debt: [decimal('4', '10'), base64('ff'), '-0.0001'],
    widest: [decimal('0', '38'), base64('4b3b4ca85a86c47a098a223fffffffff'), '9'.repeat(38)],
    as_number: [decimal('18', '30'), '#1.000000000000000001', '1.000000000000000001'],
    tiny: [decimal('30', '38'), '#1.2345678901234567890123E-8', '0.000000012345678901234567890123'],
    variable: [
      logical('struct', 'io.debezium.data.VariableScaleDecimal'),
      { scale: 2, value: base64('fb2e') },
      '-12.340000000',
    ],
    big: [{ type: 'int64' }, '#9223372036854775807', '9223372036854775807'],
    day: [logical('int32', 'time.Date'), -1, '1969-12-31'],
    last_day: [logical('int32', 'time.Date'), -2147472692, 'infinity'],
    first_day: [logical('int32', 'time.Date'), -2147472691, '-infinity'],
    last_time: [logical('int64', 'time.MicroTimestamp'), '#9223372036825200000', 'infinity'],
    first_moment: [logical('string', 'time.ZonedTimestamp'), '-infinity', '-infinity'],
    millis: [logical('int64', 'time.Timestamp'), 1651069800123, '2022-04-27 14:30:00.123'],
    micros: [logical('int64', 'time.MicroTimestamp'), -1, '1969-12-31 23:59:59.999999'],
    nanos: [logical('int64', 'time.NanoTimestamp'), '#1651069800123456700', '2022-04-27 14:30:00.123456'],
    zoned: [
      logical('string', 'time.ZonedTimestamp'),
      '2022-04-27T09:00:00.000001+09:00',
      '2022-04-27 00:00:00.000001+00',
    ],
    clock: [logical('int64', 'time.MicroTime'), 36000000010, '10:00:00.00001'],
    span: [logical('int64', 'time.MicroTime'), -3020400000000, '-839:00:00'],
    document: [
      logical('string', 'io.debezium.data.Json'),
      '{"b": 0.10000000000000000001, "a": 1}',
      '{"a":1,"b":0.10000000000000000001}',
    ],
    tags: [{ type: 'array' }, ['a', null], '["a",null]'],
    bytes: [{ type: 'bytes' }, base64('00ff'), '\\x00\\xFF'],
    ratio: [{ type: 'double' }, 'NaN', 'nan'],
    code: [{ type: 'string' }, '007', '007'],
    empty: [{ type: 'string' }, '', ''],
    'a/b.c "d"': [{ type: 'string' }, '1.23456789012345678, },"payload":', '1.23456789012345678, },"payload":'],
    flag: [{ type: 'boolean' }, false, 'false'],
  };
  const part = (index) => Object.fromEntries(Object.entries(cases).map(([name, parts]) => [name, parts[index]]));
  const fields = [ID, ...Object.entries(part(0)).map(([field, schema]) => ({ field, ...schema }))];
  const { schema, payload } = withSchema(fields, event('c', { id: 1, ...part(1) }, 0));
  const sorted = { payload: { ...payload, after: { ...payload.after, id: 2 } }, schema };
  const items = await eventTable(t);
  await items.load(exactly([{ schema, payload }, sorted]));
  assert.deepEqual(await current(items), [part(2), part(2)]);
});

test('the schema is read whatever else is beside it, or looks like its end', async (t) => {
  const fields = [
    ID,
    { field: 'day', ...logical('int32', 'time.Date') },
    { field: 'origin', type: 'map' },
    { field: 'payload', ...decimal('18', '30') },
  ];
  const row = { id: 1, day: 1, origin: { app: 'shop' }, payload: '#1.000000000000000001' };
  const expected = { day: '1970-01-02', origin: '{"app":"shop"}', payload: '1.000000000000000001' };
  const { origin, ...rest } = row;
  const headers = { trace: 'a1' };
  for (const after of [{ ...rest, origin }, row]) {
    const { schema, payload } = withSchema(fields, event('c', after, 0));
    for (const message of [
      { schema, headers, payload },
      { schema, payload, headers },
      { schema, payload },
    ]) {
      const items = await eventTable(t);
      await items.load(exactly([message]));
      assert.deepEqual(await current(items), [expected]);
    }
  }
});

test('an envelope gives the same rows whether it is cut as text or parsed', async (t) => {
  const name = fc.constantFrom('payload', 'schema', 'a');
  const { document } = fc.letrec((tie) => ({
    document: fc.dictionary(name, fc.oneof({ maxDepth: 2 }, fc.constantFrom('},"payload":', '}}', 1), tie('document'))),
  }));
  const messages = fc.sample(fc.tuple(document, document), { numRuns: 300, seed: 1 }).map(([parameters, value], id) => {
    const fields = [ID, { field: 'value', type: 'map', ...(id % 5 === 0 && { parameters }) }];
    const { schema, payload } = withSchema(fields, event('c', { id, value }, 0));
    return { value, schema: JSON.stringify(schema), payload: JSON.stringify(payload) };
  });
  for (const spelled of [
    ({ schema, payload }) => `{"schema":${schema},"payload":${payload}}`,
    ({ schema, payload }) => `{"schema":${schema}, "payload": ${payload}}`,
    ({ schema, payload }) => `{"payload":${payload},"schema":${schema}}`,
  ]) {
    const { load, table } = await eventTable(t);
    await load(messages.map(spelled));
    assert.deepEqual(
      (await table.show().toArray()).map(({ value }) => value),
      messages.map(({ value }) => JSON.parse(JSON.stringify(value))),
    );
  }
});

test('each event is read by its own schema', async (t) => {
  const { load, history } = await eventTable(t);
  const seen = (name) => ({ field: 'seen', ...logical('int64', name) });
  await load([
    withSchema(
      [ID, { field: 'price', ...decimal('1', '5') }, seen('time.Timestamp')],
      event('c', { id: 1, price: base64('0f'), seen: 1000 }, 0),
    ),
    withSchema(
      [ID, { field: 'price', ...decimal('3', '9') }, seen('time.MicroTimestamp'), { field: 'note', type: 'string' }],
      event('u', { id: 1, price: base64('0f'), seen: 1000, note: 'new' }, 1),
    ),
  ]);
  assert.deepEqual(await history(), [
    [1, '1.500', '1970-01-01 00:00:01', null, at(0), at(1)],
    [1, '0.015', '1970-01-01 00:00:00.001', 'new', at(1), OPEN],
  ]);
});

test('without a schema, columns say what a number means, and other values keep every digit', async (t) => {
  const items = await eventTable(t, {
    columns: {
      day: 'date',
      seen: { type: 'timestamp', time_unit: 'us' },
      price: 'decimal(10,2)',
      written: 'decimal(10,2)',
      variable: 'decimal(10,2)',
      bytes: 'binary',
    },
  });
  const row = {
    ...{ day: 19109, seen: 1651069800000001, price: base64('cfc7'), written: '12.50', bytes: base64('41') },
    ...{ variable: { scale: 1, value: base64('0f') }, code: '007', big: '#123456789012345678901234567890' },
    ...{ fine: '#12345678901234567.5', small: '#0.0000001', nested: { n: '#0.10000000000000000001' } },
  };
  await items.load(exactly([event('c', { id: 1, ...row }, 0)]));
  assert.deepEqual(await current(items), [
    {
      ...{ day: '2022-04-27', seen: '2022-04-27 14:30:00.000001', price: '-123.45', written: '12.50', bytes: 'A' },
      ...{ variable: '1.50', code: '007', big: '123456789012345678901234567890', fine: '12345678901234567.50' },
      ...{ small: '0.000000100', nested: '{"n":0.10000000000000000001}' },
    },
  ]);
});

test('a large number keeps its short fraction, in a row and in the key of a deleted one', async (t) => {
  for (const number of ['12345678901234567.25', '100000000000000000000.5', '1000000000000000000000.5']) {
    const items = await eventTable(t, { columns: { id: 'decimal(30,2)', amount: 'decimal(30,2)' } });
    const row = { id: `#${number}`, amount: `#${number}` };
    await items.load(exactly([event('c', row, 0), event('u', row, 1, { before: row }), event('d', row, 2)]));
    const kept = number.replace(/\.5$/, '.50');
    assert.deepEqual(await items.history(), [[kept, kept, at(0), at(2)]]);
  }
});

test('text that looks like numbers is never altered, beside numbers that keep every digit', async (t) => {
  const texts = [
    '1e+70318264590',
    '1.23456789E-5, ',
    '"1.23456789"',
    '\\',
    '{"n":1.000000000000000001}',
    '[1.10]',
    '\n1',
  ];
  const name = 'at 1.23456789, or so';
  const row = (text, id) => ({
    id,
    [name]: text,
    n: '#1.000000000000000001',
    nested: [text, '#-0.10000000000000000001', 2],
  });
  const items = await eventTable(t);
  await items.load(exactly(texts.map((text, id) => ({ payload: event('c', row(text, id), 0) }))));
  assert.deepEqual(
    await current(items),
    texts.map((text) => ({
      [name]: text,
      n: '1.00000000000000000100',
      nested: `[${JSON.stringify(text)},-0.10000000000000000001,2]`,
    })),
  );
});

test('a decimal of more than 16 bytes is read', async (t) => {
  const encoded = (unscaled) => base64(BigInt.asUintN(224, unscaled).toString(16).padStart(56, '0'));
  const fields = [ID, ...['price', 'huge'].map((field) => ({ field, ...decimal('30', '65') }))];
  const rows = [
    { id: 1, price: encoded(15n * 10n ** 29n), huge: encoded(10n ** 65n - 1n) },
    { id: 2, price: encoded(-123456789012n * 10n ** 28n), huge: encoded(1n - 10n ** 65n) },
  ];
  const items = await eventTable(t);
  for (const row of rows) await items.load([withSchema(fields, event('c', row, 0))]);
  const huge = `${'9'.repeat(35)}.${'9'.repeat(30)}`;
  assert.deepEqual(await current(items), [
    { price: '1.500000000', huge },
    { price: '-1234567890.120000000', huge: `-${huge}` },
  ]);
});

test('a value that its type cannot hold is named by its line', async (t) => {
  const { load } = await eventTable(t, { columns: { seen: 'timestamp' } });
  const fields = [ID, { field: 'price', ...decimal('2', '4') }, { field: 'seen', type: 'string' }];
  await assert.rejects(
    load([0, 1].map((id) => withSchema(fields, event('c', { id, price: id ? '???' : 'AQ==', seen: null }, id)))),
    { code: 'bad_input', message: /line 2: column price: "\?\?\?" cannot be read as decimal\(4,2\)/ },
  );
  const clock = [ID, { field: 'seen', ...logical('int64', 'time.MicroTime') }];
  await assert.rejects(
    load([withSchema(clock, event('c', { id: 1, seen: 'noon' }, 0))]),
    /line 1: column seen: "noon"/,
  );
  await assert.rejects(load(['', event('c', { id: 1, seen: 1651069800000 }, 0)]), /line 2, column seen: .*time_unit/);
});

test('every spelling of the placeholder keeps the value', async (t) => {
  const bytes = Buffer.from(UNCHANGED);
  const cases = {
    body: [{ type: 'string' }, 'long', UNCHANGED],
    document: [logical('string', 'io.debezium.data.Json'), '{"a":1}', UNCHANGED],
    image: [{ type: 'bytes' }, base64('01'), bytes.toString('base64')],
    tags: [{ type: 'array' }, ['a'], [UNCHANGED]],
    counts: [{ type: 'array' }, [1], [...bytes]],
    ids: [{ type: 'array' }, ['0'], ['b68a35a7-17ad-35b3-af2a-ae46edb4545a']],
    pairs: [{ type: 'map' }, { a: 'b' }, { [UNCHANGED]: UNCHANGED }],
  };
  const part = (index) => Object.fromEntries(Object.entries(cases).map(([name, parts]) => [name, parts[index]]));
  const fields = [ID, ...Object.entries(part(0)).map(([field, schema]) => ({ field, ...schema }))];
  for (const wrap of [(payload) => withSchema(fields, payload), (payload) => payload]) {
    const { load, history } = await eventTable(t, { columns: { document: 'json', image: 'binary' } });
    await load([wrap(event('c', { id: 1, ...part(1) }, 0))]);
    const before = await history();
    const summary = await load([wrap(event('u', { id: 1, ...part(2) }, 1))]);
    assert.deepEqual([summary.changed, summary.unchanged, summary.columns], [0, 1, {}]);
    assert.deepEqual(await history(), before);
  }
});
