import type { Command } from 'commander';
import type { TableStatus } from '../../model/results/status.ts';
import type { Batch } from '../../store/read/output/batch.ts';
import { withStore } from '../connect.ts';
import { EXIT } from '../failure.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { filled } from '../flags/values.ts';
import { prometheusText } from '../output/prometheus.ts';
import { printCsv, snakeCased } from '../output/records.ts';
import { printAll, printData } from '../output/streams.ts';

interface StatusFlags extends Omit<GlobalFlags, 'format'> {
  format?: GlobalFlags['format'] | 'prometheus';
  at?: string;
  accept?: boolean;
  note?: string;
}

const CSV_COLUMNS = [
  ...['table', 'state', 'newest', 'stale_after', 'last_load'],
  ...['refusals', 'gaps', 'lag_seconds', 'lag_bytes', 'slot_bytes', 'detail'],
];

async function printTable(statuses: TableStatus[]): Promise<void> {
  const { tableText } = await import('../output/table.ts');
  const names = ['table', 'state', 'newest', 'detail'] as const;
  async function* batches(): AsyncIterable<Batch> {
    yield {
      columns: names.map((name) => ({ name, type: 'text' })),
      rows: statuses.map((status) => names.map((name) => status[name] || '-')),
    };
  }
  await printAll(tableText(batches()));
}

function printStatuses(statuses: TableStatus[], format: StatusFlags['format']): Promise<void> {
  const records = statuses.map((status) => snakeCased({ ...status, refusals: status.refusals.map(snakeCased) }));
  switch (format) {
    case 'prometheus':
      return printData([prometheusText(statuses)]);
    case 'json':
      return printData([`${JSON.stringify(records, null, 2)}\n`]);
    case 'jsonl':
      return printData(records.map((record) => `${JSON.stringify(record)}\n`));
    case 'csv': {
      const counted = statuses.map((each) => ({ ...each, refusals: each.refusals.length, gaps: each.gaps.length }));
      return printCsv(CSV_COLUMNS, counted.map(snakeCased));
    }
    default:
      return printTable(statuses);
  }
}

export function status(program: Command): void {
  program
    .command('status')
    .summary("say whether each table's history is being kept")
    .description(
      "Gives each table's state: refused, stale, gap or ok. It exits 1 unless all are ok. With --format prometheus, it prints metrics.",
    )
    .argument('[table...]', 'only these tables')
    .option('--at <time>', 'judge staleness as if it were this time', filled)
    .option('--accept', "record that the tables' present refusals and gaps are known, so that they stop counting")
    .option('--note <text>', 'why they are accepted', filled)
    .action((tables: string[], { format, at, accept, note, ...flags }: StatusFlags) =>
      withStore(flags, { readOnly: !accept }, async ({ store }) => {
        const statuses = await store.status(tables, { at, accept, note });
        await printStatuses(statuses, format);
        if (statuses.some(({ state }) => state !== 'ok')) process.exitCode = EXIT.failed;
      }),
    );
}
