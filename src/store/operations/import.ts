import { IMPORT_ORIGINS } from '../../model/choices.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { findHeader } from '../../model/headers.ts';
import type { ImportSummary } from '../../model/results/operations.ts';
import { deletedName } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import { parseDuration } from '../../model/time.ts';
import type { Input } from '../../sources/delivery.ts';
import { type TypedColumnAt, type Versioned, versioned } from '../../sources/versioned.ts';
import { raw } from '../../sql/fragment.ts';
import type { Value } from '../../vault/load/stage.ts';
import { changeOfCurrentState } from '../../vault/operations/import/current-state.ts';
import { type ImportCounts, type ImportedChanges, importedChanges } from '../../vault/operations/import/index.ts';
import { MARIADB_OPEN_END } from '../../vault/operations/import/intervals.ts';
import { selectColumns } from '../load/columns.ts';
import { inputOf } from '../load/inputs.ts';
import { loadInput } from '../load/one.ts';
import type { ImportOptions, Source } from '../options.ts';
import type { Session } from '../session.ts';

/** The gaps, in microseconds, that inclusive ends such as 23:59:59 leave, each with the `--close-gaps` that closes it. */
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

/** A table of versions need not have the columns that only the table's stream of changes has. */
function withoutStreamSettings(settings: TableSettings, headers: string[]): TableSettings {
  const has = (name?: string) => name !== undefined && findHeader(headers, name, { settings, known: [] }) !== undefined;
  return {
    ...settings,
    time: settings.delivery === 'changes' ? undefined : settings.time,
    sequence: undefined,
    deleted: has(deletedName(settings)) ? settings.deleted : undefined,
  };
}

const valueAt = ({ at, type }: TypedColumnAt): Value => ({ value: raw(`delivered.c${at}`), type });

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
  const systemVersions = (from ?? 'mariadb') === 'mariadb' ? { validFrom: options.validFrom } : undefined;
  const whole = await inputOf(session, source, { ...options, systemVersions }, given);
  let delivery: Versioned | undefined;
  let imported: ImportedChanges | undefined;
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
        const settings = withoutStreamSettings(wanted.settings, versions.headers);
        const selection = await selectColumns(workspace, versions, { ...wanted, settings, kind: 'partial' });
        const { validFrom, validTo, deleted } = versions.own();
        const own = {
          validFrom: valueAt(validFrom),
          validTo: valueAt(validTo),
          toolsDeleted: deleted && valueAt(deleted),
        };
        const openFrom = versions.origin === 'mariadb' ? MARIADB_OPEN_END : undefined;
        imported = await importedChanges(workspace, { ...selection, ...own }, { settings, hub, repair, gap, openFrom });
        notices = advice(versions, wanted.settings, imported.counts);
        const hasZoneAwareTime = selection.hasZoneAwareTime || Boolean(validFrom.zoneAware);
        return { ...imported.changes, columns: selection.columns, hasZoneAwareTime };
      },
      async guard(workspace, plan, { newestStatement, newestExtract }) {
        if (!newestStatement || !imported) return undefined;
        const keys = await changeOfCurrentState(workspace, plan.stored, imported, newestExtract);
        return (
          keys &&
          `${name} has loads already, and this import would change today's state of ${keys}. Nothing was imported. To correct a past period, use \`rireki amend ${name}\`. If the import is to decide today's state too, use --force.`
        );
      },
    });
    for (const notice of notices) session.notice(notice);
    const { rows = 0, merged = 0, empty = 0, faultyKeys: repaired = 0 } = imported?.counts ?? {};
    return { ...summary, rows, merged, empty, repaired };
  } finally {
    await whole.dispose?.();
  }
}
