/** The results of commands that look after a table. */
import type { HistoryChanges } from '../../model/results/operations.ts';
import { counted, grouped } from '../../model/words.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { escaped } from './escape.ts';
import { printCsv, snakeCased } from './records.ts';
import { print, printData, styled } from './streams.ts';

export interface Result {
  heading: string;
  details?: string[];
  /** The same as data, for a `--format` other than `table`. */
  columns: string[];
  records: object[];
}

export async function printResult(flags: GlobalFlags, { heading, details = [], columns, records }: Result) {
  const data = records.map(snakeCased);
  if (flags.format === 'csv') await printCsv(columns, data);
  else if (flags.format === 'json') await printData([`${JSON.stringify(data, null, 2)}\n`]);
  else if (flags.format === 'jsonl') await printData(data.map((record) => `${JSON.stringify(record)}\n`));
  else if (!flags.quiet)
    await print(`${styled(escaped(heading), 'bold')}\n${details.map((line) => `  ${escaped(line)}\n`).join('')}`);
}

export function rowLines(rows: Record<string, number>): string[] {
  return Object.entries(rows).map(([name, count]) => `${name}: ${counted(count, 'row')}`);
}

/** What an undo or an amendment does to the history, with a line for each version in its sample. */
export function changeLines({ keys, versionsAdded, versionsRemoved, sample }: HistoryChanges): string[] {
  if (!keys) return ['No version changes.'];
  const unshown = versionsAdded + versionsRemoved - sample.length;
  return [
    `${counted(keys, 'key')}: ${counted(versionsRemoved, 'version')} removed, ${grouped(versionsAdded)} added`,
    ...sample.map(({ change, version }) => {
      const cells = Object.entries(version).map(([name, cell]) => `${name} ${cell ?? 'null'}`);
      return `${change === 'added' ? '+' : '-'} ${cells.join(', ')}`;
    }),
    ...(unshown ? [`and ${grouped(unshown)} more`] : []),
  ];
}

export function removalResult(table: string, what: string, rows: Record<string, number>): Result {
  return {
    heading: `${table}: ${what}`,
    details: rowLines(rows),
    columns: ['table', 'object', 'rows'],
    records: Object.entries(rows).map(([object, count]) => ({ table, object, rows: count })),
  };
}
