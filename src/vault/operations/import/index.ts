/** Takes over another tool's table of versions: checks its intervals, and turns them into timed changes for a load. */
import { zoneOf } from '../../../model/defining/define.ts';
import type { Column, HubDefinition } from '../../../model/definition.ts';
import { RirekiError } from '../../../model/errors.ts';
import type { TableSettings } from '../../../model/settings.ts';
import type { Instant } from '../../../model/time.ts';
import { counted } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { converted, instant, toInstant, zoned } from '../../../sql/expressions.ts';
import { allOf, list, type Sql, sql } from '../../../sql/fragment.ts';
import { countRows } from '../../../sql/results.ts';
import { type Delivered, presence, type Value } from '../../load/stage.ts';
import { hashOf } from '../../schema/hash.ts';
import { aliased, slot } from '../../schema/satellites.ts';
import { isErased } from '../erase/digests.ts';
import { countIntervals, faultyIntervals, type IntervalCounts } from './checks.ts';
import { equalNeighbours, examined, FAR_FUTURE, type Intervals, statementsOf } from './intervals.ts';

/** A typed table of versions. Each value is an expression over `rows`, which has the alias `delivered`. */
export interface VersionRows {
  rows: Sql;
  columns: Column[];
  /** By name, the columns that the rows have. */
  values: Delivered['columns'];
  validFrom: Value;
  validTo: Value;
  /** The source's own mark of deletion, which the setting `deleted` names. */
  deleted?: Value;
  /** The other tool's mark of deletion, such as `dbt_is_deleted`. */
  toolsDeleted?: Value;
}

export interface ImportSettings {
  settings: TableSettings;
  /** Keys that were erased from this hub are left out. */
  hub?: HubDefinition;
  repair?: boolean;
  /** The longest gap to close, in microseconds. */
  gap?: number;
  /** An end at or after this time means that the version is still open. */
  openFrom?: Instant;
}

export type ImportCounts = IntervalCounts & { rows: number; merged: number };

export interface ImportedChanges {
  /** A work table with `hash_key`, the slots of the columns that were delivered, `is_present` and `moment` in UTC. */
  statements: Sql;
  /** The same, in the form that a load takes. */
  changes: Pick<Delivered, 'rows' | 'time' | 'isPresent'> & { values: Delivered['columns'] };
  counts: ImportCounts;
}

function intervalsOf(versions: VersionRows, { settings, hub, openFrom = FAR_FUTURE }: ImportSettings): Intervals {
  const { validFrom: from, validTo: to } = versions;
  const columns = versions.columns.filter(({ name }) => versions.values.has(name));
  const key = columns.filter(({ role }) => role === 'key');
  const given = ({ name }: Column) => versions.values.get(name)?.value ?? sql`null`;
  const parts = key.map((column) => ({ value: given(column), type: column.type }));
  const isPresent = allOf([
    presence({ settings }, versions.deleted),
    presence({ settings: {} }, versions.toolsDeleted),
  ]);
  const zone = zoneOf(settings);
  const rows = sql`
    select ${hashOf(parts)} as hash_key, ${list(aliased(columns, given))}, ${isPresent} as is_present,
      ${toInstant(from.value, from.type, zone)} as valid_from,
      case when ${converted(to.value, to.type, 'timestamp', 'UTC')} < ${instant(openFrom)}
        then ${toInstant(to.value, to.type, zone)} end as valid_to
    from (${versions.rows}) as delivered where not ${hub ? isErased(hub, parts) : sql`false`}`;
  return { key, values: columns.filter(({ role }) => role !== 'key'), rows };
}

export async function importedChanges(
  workspace: Workspace,
  versions: VersionRows,
  options: ImportSettings,
): Promise<ImportedChanges> {
  const intervals = examined(workspace, intervalsOf(versions, options), options.gap);
  const counts = await countIntervals(workspace, intervals);
  if (counts.undated) {
    const remedy = 'Give such rows an early start, such as 1970-01-01, in a query: input.';
    throw new RirekiError(
      'bad_input',
      `${counted(counts.undated, 'row has', 'rows have')} no start. Nothing was imported. ${remedy}`,
    );
  }
  if (counts.faulty && !options.repair) {
    throw await faultyIntervals(workspace, intervals, counts, zoneOf(options.settings));
  }
  const statements = workspace.stage('imported', statementsOf(intervals, { hasOverlaps: counts.overlapping > 0 }));
  const columns = versions.columns.filter(({ name }) => versions.values.has(name));
  const tracked = columns.filter(({ role }) => role === 'tracked');
  const { rows = 0, merged = 0 } = await countRows(workspace, [
    ['rows', versions.rows],
    ['merged', equalNeighbours(statements, tracked)],
  ]);
  return {
    statements,
    counts: { ...counts, rows, merged },
    changes: {
      rows: sql`select * from ${statements}`,
      values: new Map(columns.map((column) => [column.name, { value: slot(column, 'delivered.'), type: column.type }])),
      time: { value: zoned(sql`delivered.moment`, 'UTC'), type: 'timestamptz' },
      isPresent: sql`delivered.is_present`,
    },
  };
}
