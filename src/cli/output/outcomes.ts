import type { LoadOutcome } from '../../model/results/summary.ts';
import { grouped } from '../../model/words.ts';
import { reportFailure } from '../failure.ts';
import type { GlobalFlags } from '../flags/global.ts';
import { endProgress } from './progress.ts';
import { printCsv, snakeCased } from './records.ts';
import { notify, print, printData } from './streams.ts';
import { summaryText } from './summary.ts';

/** An outcome as a record for JSON or CSV, with its names in snake case. */
export function recordOf(outcome: LoadOutcome): Record<string, unknown> {
  if (outcome.status === 'refused') {
    return { ...outcome, error: { code: outcome.error.code, message: outcome.error.message } };
  }
  return snakeCased(outcome);
}

const CSV_COLUMNS = [
  ...['table', 'source', 'status', 'load_id', 'load_time', 'delivery', 'as_of'],
  ...['rows', 'new', 'changed', 'removed', 'unchanged', 'late', 'corrections', 'columns', 'seconds', 'error'],
];

function tally(outcomes: LoadOutcome[]): string {
  const words = { loaded: 'loaded', 'dry-run': 'tried', skipped: 'skipped', refused: 'refused' };
  const counts = Object.entries(words).flatMap(([status, word]) => {
    const count = outcomes.filter((outcome) => outcome.status === status).length;
    return count > 0 ? [`${grouped(count)} ${word}`] : [];
  });
  return `${grouped(outcomes.length)} deliveries: ${counts.join(', ')}.`;
}

/** Reports each load as it ends. A refused load sets the exit code. If stdout is closed, the loads still continue. */
export async function reportOutcomes(
  outcomes: AsyncIterable<LoadOutcome>,
  flags: GlobalFlags,
  onTally = (message: string) => notify(flags, message),
): Promise<void> {
  const { format = 'table' } = flags;
  const ended: LoadOutcome[] = [];
  try {
    for await (const outcome of outcomes) {
      ended.push(outcome);
      if (format === 'jsonl') await printData([`${JSON.stringify(recordOf(outcome))}\n`]);
      if (outcome.status === 'refused') reportFailure(outcome.error);
      else if (format === 'table' && !flags.quiet && outcome.status !== 'skipped') await print(summaryText(outcome));
    }
  } finally {
    endProgress();
    if (format === 'json') await printData([`${JSON.stringify(ended.map(recordOf), null, 2)}\n`]);
    if (format === 'csv') await printCsv(CSV_COLUMNS, ended.map(recordOf));
  }
  // If all were skipped, each table's notice has said so.
  if (ended.length > 1 && ended.some(({ status }) => status !== 'skipped')) onTally(tally(ended));
}
