import { zoneOf } from '../../model/define.ts';
import type { HubDefinition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { findHeader } from '../../model/headers.ts';
import { deletedName } from '../../model/roles.ts';
import type { TableSettings } from '../../model/settings.ts';
import { counted } from '../../model/words.ts';
import type { Placed, Versioned } from '../../sources/versioned.ts';
import type { Workspace } from '../../sql/engine.ts';
import { converted, instant, toInstant, zoned } from '../../sql/expressions.ts';
import { allOf, list, raw, sql } from '../../sql/fragment.ts';
import { countRows } from '../../sql/results.ts';
import { presence, type Value } from '../../vault/load/stage.ts';
import { isErased } from '../../vault/operations/erase/digests.ts';
import { countIntervals, faultyIntervals, type IntervalCounts } from '../../vault/operations/import/checks.ts';
import {
  equalNeighbours,
  examined,
  FAR_FUTURE,
  type Intervals,
  statementsOf,
} from '../../vault/operations/import/intervals.ts';
import { hashOf } from '../../vault/schema/hash.ts';
import { aliased, slot } from '../../vault/schema/satellites.ts';
import { type Selection, selectColumns, type Wanted } from '../load/columns.ts';

/** What only a stream of changes would have is not asked of a table of versions. */
function withoutStreamSettings(settings: TableSettings, headers: string[]): TableSettings {
  const has = (name?: string) => name !== undefined && findHeader(headers, name, { settings, known: [] }) !== undefined;
  return {
    ...settings,
    time: settings.delivery === 'changes' ? undefined : settings.time,
    sequence: undefined,
    deleted: has(deletedName(settings)) ? settings.deleted : undefined,
  };
}

const delivered = ({ at, type }: Placed): Value => ({ value: raw(`delivered.c${at}`), type });

function intervalsOf(
  settings: TableSettings,
  selection: Selection,
  delivery: Versioned,
  hub?: HubDefinition,
): Intervals {
  const { validFrom, validTo, deleted } = delivery.own();
  const [from, to] = [delivered(validFrom), delivered(validTo)];
  const fields = selection.columns.filter(({ name }) => selection.values.has(name));
  const key = fields.filter(({ role }) => role === 'key');
  const given = ({ name }: { name: string }) => selection.values.get(name)?.value ?? sql`null`;
  const parts = key.map((column) => ({ value: given(column), type: column.type }));
  const isPresent = allOf([
    presence({ settings }, selection.deleted),
    presence({ settings: {} }, deleted && delivered(deleted)),
  ]);
  const zone = zoneOf(settings);
  const rows = sql`
    select ${hashOf(parts)} as hash_key, ${list(aliased(fields, given))}, ${isPresent} as is_present,
      ${toInstant(from.value, from.type, zone)} as valid_from,
      case when ${converted(to.value, to.type, 'timestamp', 'UTC')} < ${instant(FAR_FUTURE)}
        then ${toInstant(to.value, to.type, zone)} end as valid_to
    from (${selection.rows}) as delivered where not ${hub ? isErased(hub, parts) : sql`false`}`;
  return { key, values: fields.filter(({ role }) => role !== 'key'), rows };
}

export interface Importing {
  hub?: HubDefinition;
  repair?: boolean;
  /** The longest gap to close, in microseconds. */
  gap?: number;
}

export type ImportCounts = IntervalCounts & { rows: number; merged: number };

/** A table's versions as timed changes. */
export async function importedChanges(
  workspace: Workspace,
  delivery: Versioned,
  wanted: Wanted,
  { hub, repair, gap }: Importing,
): Promise<{ selection: Selection; counts: ImportCounts }> {
  const settings = withoutStreamSettings(wanted.settings, delivery.headers);
  const selection = await selectColumns(workspace, delivery, { ...wanted, settings, kind: 'partial' });
  const intervals = examined(workspace, intervalsOf(settings, selection, delivery, hub), gap);
  const counts = await countIntervals(workspace, intervals);
  if (counts.undated) {
    const remedy = 'Give such rows an early start, such as 1970-01-01, in a query: input.';
    throw new RirekiError(
      'bad_input',
      `${counted(counts.undated, 'row has', 'rows have')} no start. Nothing was imported. ${remedy}`,
    );
  }
  if (counts.faulty && !repair) throw await faultyIntervals(workspace, intervals, counts, zoneOf(settings));
  const statements = workspace.stage('imported', statementsOf(intervals, { hasOverlaps: counts.overlapping > 0 }));
  const fields = selection.columns.filter(({ name }) => selection.values.has(name));
  const { rows = 0, merged = 0 } = await countRows(workspace, [
    ['rows', selection.rows],
    [
      'merged',
      equalNeighbours(
        statements,
        fields.filter(({ role }) => role === 'tracked'),
      ),
    ],
  ]);
  return {
    counts: { ...counts, rows, merged },
    selection: {
      columns: selection.columns,
      values: new Map(fields.map((field) => [field.name, { value: slot(field, 'delivered.'), type: field.type }])),
      rows: sql`select * from ${statements}`,
      time: { value: zoned(sql`delivered.moment`, 'UTC'), type: 'timestamptz' },
      isPresent: sql`delivered.is_present`,
      hasZoneAwareTime: selection.hasZoneAwareTime || Boolean(delivery.own().validFrom.zoneAware),
    },
  };
}
