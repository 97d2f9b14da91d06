export const EVENTS_PER_KEY = 5;
const START = Date.UTC(2024, 0, 1);

export interface Stream {
  isUntidy?: boolean;
  hasSchema?: boolean;
}

function rowOf(id: number, step: number) {
  return { id, name: `item ${id}`, status: step % 3 ? 'active' : 'paused', price: ((id + step * 37) % 10_000) / 100 };
}

/** One of a key's events: a create, and then updates. */
function tidyChange(id: number, step: number) {
  return { before: step ? rowOf(id, step - 1) : null, after: rowOf(id, step), op: step ? 'u' : 'c' };
}

/** Every 25th key is deleted and created again, and every third has an update that changes nothing. */
function untidyChange(id: number, step: number) {
  const change = tidyChange(id, step);
  if (id % 25 === 0 && step === 2) return { ...change, after: null, op: 'd' };
  if (id % 25 === 0 && step === 3) return { ...change, before: null, op: 'c' };
  return id % 3 === 0 && step === 4 ? { ...change, after: change.before } : change;
}

/** Kafka Connect's schema of an object. A member is given by its type, or by its own schema. */
function struct(name: string, members: Record<string, string | object>) {
  const fields = Object.entries(members).map(([field, type]) => ({
    ...(typeof type === 'string' ? { type, optional: true } : type),
    field,
  }));
  return { type: 'struct', fields, optional: true, name };
}

const ROW = struct('shop.public.items.Value', { id: 'int32', name: 'string', status: 'string', price: 'double' });
const SCHEMA = JSON.stringify(
  struct('shop.public.items.Envelope', {
    before: ROW,
    after: ROW,
    source: struct('io.debezium.connector.postgresql.Source', {
      ...{ version: 'string', connector: 'string', name: 'string', ts_ms: 'int64', snapshot: 'string', db: 'string' },
      ...{ sequence: 'string', schema: 'string', table: 'string', txId: 'int64', lsn: 'int64', xmin: 'int64' },
    }),
    op: 'string',
    ts_ms: 'int64',
    transaction: struct('event.block', { id: 'string', total_order: 'int64', data_collection_order: 'int64' }),
  }),
);

/** Events with every field that Debezium 2's PostgreSQL connector writes. */
export function* debeziumLines(count: number, { isUntidy, hasSchema }: Stream): Iterable<string> {
  const keys = count / EVENTS_PER_KEY;
  const changeOf = isUntidy ? untidyChange : tidyChange;
  for (let first = 0; first < count; first += 1000) {
    const lines = Array.from({ length: 1000 }, (_, offset) => {
      const number = first + offset;
      const [id, step, lsn, time] = [number % keys, Math.floor(number / keys), 34e6 + number * 200, START + number];
      const source = {
        ...{ version: '2.5.4.Final', connector: 'postgresql', name: 'shop', ts_ms: time, snapshot: 'false' },
        ...{ db: 'shop', sequence: `["${lsn - 48}","${lsn}"]`, schema: 'public', table: 'items' },
        ...{ txId: number, lsn, xmin: null },
      };
      const { op, ...rows } = changeOf(id, step);
      const event = JSON.stringify({ ...rows, source, op, ts_ms: time + 200, transaction: null });
      return hasSchema ? `{"schema":${SCHEMA},"payload":${event}}\n` : `${event}\n`;
    });
    yield lines.join('');
  }
}
