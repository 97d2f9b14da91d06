import type { Input, Reading } from './delivery.ts';
import { Records } from './files/records.ts';
import { deliveryOf } from './files/relation.ts';
import { TemporaryCopy } from './files/temporary-copy.ts';

const BATCH_LENGTH = 256 * 1024;

type Rows = Iterable<object> | AsyncIterable<object>;

async function* linesFor(records: Records, rows: Rows): AsyncIterable<string> {
  let batch = '';
  for await (const row of rows) {
    batch += records.ofObject(row, records.count + 1);
    if (batch.length < BATCH_LENGTH) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

/** Rows as objects. They are read once, into a private file, so any number of them takes little memory. */
export function objectsInput(rows: Rows, name = 'objects', { trustsStrings = true } = {}): Input {
  const copy = new TemporaryCopy();
  async function write({ settings: { flatten } }: Reading) {
    const records = new Records(name, 'row', { flatten });
    return { records, path: await copy.write(linesFor(records, rows)) };
  }
  let written: ReturnType<typeof write> | undefined;
  return {
    name,
    kind: 'objects',
    async open(reading) {
      written ??= write(reading);
      const { records, path } = await written;
      return deliveryOf(await records.relation(await reading.scratch(), path, { trustsStrings }), reading);
    },
    dispose: async () => copy.dispose(),
  };
}

/** Values that a user has typed, as on a command line. Their strings are read as a file's cells would be. */
export function typedInput(rows: object[], name: string): Input {
  const input = objectsInput(rows, name, { trustsStrings: false });
  return { ...input, open: (reading) => input.open({ ...reading, settings: {}, expectedHeaders: [] }) };
}
