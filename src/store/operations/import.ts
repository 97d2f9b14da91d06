import { IMPORT_ORIGINS } from '../../model/choices.ts';
import { RirekiError, required } from '../../model/errors.ts';
import type { ImportSummary } from '../../model/operations.ts';
import type { TableSettings } from '../../model/settings.ts';
import { parseDuration } from '../../model/time.ts';
import type { Input } from '../../sources/delivery.ts';
import { type Versioned, versioned } from '../../sources/versioned.ts';
import { inputOf } from '../load/inputs.ts';
import { loadInput } from '../load/one.ts';
import type { ImportOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';
import { type ImportCounts, importedChanges } from './import-statements.ts';

/** By microseconds, the gaps that an end leaves when it is written as the last moment of a version. */
const INCLUSIVE_STEPS = new Map([
  [1, '1ms'],
  [1000, '1ms'],
  [1_000_000, '1s'],
  [86_400_000_000, '1d'],
]);

function advice({ origin }: Versioned, settings: TableSettings, { leastGap = 0 }: ImportCounts): string[] {
  const step = INCLUSIVE_STEPS.get(leastGap);
  return [
    origin === 'dbt' &&
      (settings.delivery ?? 'extract') === 'extract' &&
      'By default dbt never closes a deleted row. Rireki does: the next extract ends the open version of every key that it lacks. To keep such rows open, set `delivery: partial`.',
    step !== undefined &&
      `No version ends where the next starts, so keys are absent in between. If the ends are inclusive, undo this and import with --reload --close-gaps ${step}.`,
  ].filter((notice) => notice !== false);
}

/** Takes over a table of versions, as one load of changes. */
export async function importVersions(
  session: Session,
  name: string,
  given: TableSettings,
  source: Source,
  options: ImportOptions,
): Promise<ImportSummary> {
  const { from, repair, closeGaps, dryRun, force, reload, note = 'import' } = options;
  if (from !== undefined && !IMPORT_ORIGINS.includes(from))
    throw new RirekiError('usage', `from must be one of: ${IMPORT_ORIGINS.join(', ')}.`);
  const gap = closeGaps === undefined ? undefined : parseDuration(closeGaps, '--close-gaps') * 1000;
  const whole = await inputOf(session, source, options);
  let delivery: Versioned | undefined;
  let counts: ImportCounts | undefined;
  let notices: string[] = [];
  const input: Input = {
    ...whole,
    async open(reading) {
      const { date_format, time_unit, null_values } = reading.settings;
      delivery = versioned(await whole.open(reading), options, { date_format, time_unit, null_values });
      return delivery;
    },
  };
  try {
    const summary = await loadInput(session, name, given, input, {
      ...{ dryRun, force, reload, note },
      async selectChanges(workspace, wanted, hub) {
        const versions = required(delivery, 'an open input');
        const imported = await importedChanges(workspace, versions, wanted, { hub, repair, gap });
        counts = imported.counts;
        notices = advice(versions, wanted.settings, counts);
        return imported.selection;
      },
    });
    for (const notice of notices) session.notice(notice);
    const { rows = 0, merged = 0, empty = 0, faultyKeys: repaired = 0 } = counts ?? {};
    return { ...summary, rows, merged, empty, repaired };
  } finally {
    await whole.dispose?.();
  }
}
