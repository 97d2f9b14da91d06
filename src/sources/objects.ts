import type { Input } from './delivery.ts';
import { Records } from './files/records.ts';
import { TemporaryCopy } from './files/temporary-copy.ts';
import { typedDelivery } from './typing/index.ts';

const BATCH_LENGTH = 256 * 1024;

type Rows = Iterable<object> | AsyncIterable<object>;

async function* linesFor(records: Records, rows: Rows): AsyncIterable<string> {
  let batch = '';
  let count = 0;
  for await (const row of rows) {
    batch += records.ofObject(row, ++count);
    if (batch.length < BATCH_LENGTH) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

/** Rows as objects. They are read once, into a private file, so any number of them takes little memory. */
export function objectsInput(rows: Rows, name = 'objects'): Input {
  const records = new Records(name, 'row');
  const copy = new TemporaryCopy();
  let written: Promise<string> | undefined;
  return {
    name,
    kind: 'objects',
    async open(reading) {
      written ??= copy.write(linesFor(records, rows));
      const path = await written;
      return typedDelivery(records.relation(await reading.scratch(), path, { trustsStrings: true }), reading);
    },
    dispose: async () => copy.dispose(),
  };
}
