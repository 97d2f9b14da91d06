/** Describes a refused delivery or a failed source as an incident, and records it. */
import type { RirekiError } from '../../model/errors.ts';
import { listOf, type SourceSettings, type TableSettings } from '../../model/settings.ts';
import type { Input } from '../../sources/delivery.ts';
import { type DeliveryTiming, timingOf } from '../load/timing.ts';
import { settingsIn } from '../locks.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { codeOf, type Resolution, recordIncident } from './incidents.ts';

export interface RefusedDelivery {
  name: string;
  given: TableSettings;
  input: Input;
  options: LoadOptions;
  error: RirekiError;
}

/**
 * Whatever is loaded next supersedes a live table or an undated extract, but not a file of changes. In a table with a
 * scope, another file may be another branch's, so only the same path makes up for a refused file.
 */
function resolutionOf(input: Input, timing: DeliveryTiming | undefined, hasScope: boolean): Resolution {
  if (hasScope && input.kind === 'file' && timing?.covers !== 'all')
    return timing?.asOf ? 'as_of_and_source' : 'source';
  if (timing?.asOf) return 'as_of';
  return input.kind === 'table' || timing?.kind === 'extract' ? 'any' : 'source';
}

/** Records a refused delivery. Call it before the input is disposed of. Like `recordIncident`, it never throws. */
export async function recordRefusal(session: Session, { name, given, input, options, error }: RefusedDelivery) {
  if (options.dryRun) return;
  // The timing or the content may be the very thing that could not be read.
  let settings = given;
  const timing = await session
    .read(async (_, catalog) => {
      settings = settingsIn(catalog, name, given);
      return timingOf(input, settings, options);
    })
    .catch(() => undefined);
  // Input past a limit is refused without being read to its end.
  const fingerprint = error.code === 'limit' ? undefined : await input.fingerprint?.().catch(() => undefined);
  await recordIncident(session, {
    table_name: name,
    action: 'refused',
    source: input.name,
    as_of: timing?.asOf,
    fingerprint,
    code: error.code,
    resolved_by: resolutionOf(
      input,
      given.input === 'debezium' ? undefined : timing,
      listOf(settings.scope).length > 0,
    ),
  });
}

/** Only the kind is stored: the settings may hold secrets, and reading one may be what failed. */
function kindOf(source: SourceSettings = {}): string {
  return ['table', 'query', 'files', 'kafka', 'replication'].find((kind) => kind in source) ?? 'source';
}

/** Records that `run` or `follow` could not read a table's source. Any later load makes up for it. */
export async function recordFailure(session: Session, name: string, error: unknown): Promise<void> {
  const source = kindOf(session.config.tables?.[name]?.source);
  return recordIncident(session, {
    table_name: name,
    action: 'failed',
    source,
    code: codeOf(error),
    resolved_by: 'any',
  });
}
