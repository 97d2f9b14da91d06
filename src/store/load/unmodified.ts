/**
 * A table that has not been modified since its last load is not read again: the load is only logged. Each load's log row
 * has a fingerprint of the table's version and of all else that decided its outcome, and the next load compares its own.
 */
import { createHash } from 'node:crypto';
import type { Definition } from '../../model/definition.ts';
import { canonicalJson } from '../../model/json.ts';
import type { LoadSummary } from '../../model/results/summary.ts';
import type { TableSettings } from '../../model/settings.ts';
import type { SourceVersion } from '../../sources/delivery.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import type { LoadPlan } from '../../vault/load/plan.ts';
import { logging, timeAfter } from '../../vault/log/log.ts';
import { estimatedCost } from './estimate.ts';
import type { Attempt } from './one.ts';
import { shownTime, signed } from './outcomes.ts';

/** A source's version, and the settings that this call gave for reading it. */
export interface VersionedSource extends SourceVersion {
  given: TableSettings;
}

function fingerprintOf({ version, given }: VersionedSource, { catalog, timing }: Attempt, definition: Definition) {
  const erasures = catalog.hub(definition.hub)?.erasures;
  const covers =
    timing.covers instanceof Map
      ? [...timing.covers].map(([name, values]) => [name, ...values.map(String)])
      : timing.covers;
  const facts = canonicalJson(JSON.stringify({ version, given, definition, erasures, covers }));
  return createHash('sha256').update(facts).digest('hex');
}

/** A row that is dated far after the as-of counts as having no time, so the same row may say more at a later as-of. */
function mayAgeIntoChange({ stored, delivered, found }: LoadPlan): boolean {
  const areAllNarrowed = stored.isNew || delivered.kind !== 'extract';
  return areAllNarrowed ? found.farAfterAsOf > 0 : found.untimedRows !== 0;
}

/** The fingerprint for a planned load's log row, if loading the same rows later would change nothing. */
export function versionFingerprint(source: VersionedSource, attempt: Attempt, plan: LoadPlan, next: Definition) {
  return mayAgeIntoChange(plan) ? undefined : fingerprintOf(source, attempt, next);
}

/** What the load would find, if the log tells. A source with `since` would find nothing new. */
function knownOutcome(source: VersionedSource, attempt: Attempt, definition: Definition) {
  const { timing, options, logHead } = attempt;
  const asOf = timing.isTimed ? undefined : (timing.asOf ?? source.time);
  const isNewest = !asOf || (asOf > (logHead.newestStatement ?? '') && asOf <= source.time);
  if (options.reload || !isNewest || logHead.lastFingerprint !== fingerprintOf(source, attempt, definition)) {
    return undefined;
  }
  if (timing.overlapsLast) return { asOf, rowsRead: 0, presentKeys: 0 };
  return timing.kind === 'extract' && logHead.currentExtract ? { asOf, ...logHead.currentExtract } : undefined;
}

/** Logs the load and gives its summary, unless the source must be read. A dry run has no `turn`. */
export async function loadUnmodified(
  source: VersionedSource,
  attempt: Attempt,
  workspace: Workspace,
  turn?: Turn,
): Promise<LoadSummary | undefined> {
  const { catalog, name, input, options, timing, logHead, seconds } = attempt;
  const definition = catalog.find(name);
  const outcome = definition && knownOutcome(source, attempt, definition);
  if (!outcome) return undefined;
  const { asOf, rowsRead, presentKeys } = outcome;
  const summary = {
    table: name,
    source: input.name,
    delivery: timing.kind,
    asOf: shownTime(definition, asOf),
    ...{ rows: rowsRead, new: 0, changed: 0, removed: 0, unchanged: presentKeys, late: 0, corrections: 0, columns: {} },
  };
  if (!turn) {
    const cost = await estimatedCost(workspace, () => []);
    return { ...summary, status: 'dry-run', loadId: null, loadTime: null, seconds: seconds(), sample: [], ...cost };
  }
  const [loadId, loadTime] = [logHead.lastLoadId + 1, timeAfter(source.time, logHead.lastLogged)];
  const log = logging(definition, {
    action: 'load',
    load_id: loadId,
    load_time: loadTime,
    delivery: timing.kind,
    coverage: timing.kind === 'extract' ? 'all' : 'rows',
    source: input.name,
    fingerprint: logHead.lastFingerprint,
    ...{ as_of: asOf, first_time: asOf, last_time: asOf },
    ...{ rows_read: rowsRead, keys_new: 0, keys_changed: 0, keys_removed: 0, keys_unchanged: presentKeys },
    ...{ late_rows: 0, corrections: 0, changed_columns: '{}', rows_written: '{}', last_row_id: logHead.lastRowId },
    seconds: seconds(),
    bytes_billed: turn.billedWithCommit?.(),
    ...signed(options),
  });
  await turn.commit({ log, logsCost: true });
  return {
    ...summary,
    status: 'loaded',
    loadId,
    loadTime: shownTime(definition, loadTime),
    seconds: seconds(),
    ...(turn.bytesBilled && { bytesBilled: turn.bytesBilled() }),
  };
}
