/**
 * The replay path, for statements that land among stored ones: late files, corrections and the like. It reads each key's
 * timeline from the vault, lays the incoming statements over it, finds the rows that the vault now lacks, and derives
 * the key's versions again.
 *
 *   day  value         needs a row
 *   1    a
 *   2    c  (late)     yes
 *   3    a             yes: this extract stored nothing, because day 1 implied it until the late row came between them
 */
import { type Definition, valuesOf } from '../../model/definition.ts';
import type { DeliveryKind } from '../../model/settings.ts';
import { countsIn, measuring } from '../../sql/counts.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, countIf, nullOf } from '../../sql/expressions.ts';
import { anyOf, commaThen, labelled, list, raw, type Sql, sql, step, unionAll } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import { stageNumbered } from '../../sql/row-numbers.ts';
import { fillForward, inOrder } from '../../sql/windows.ts';
import { nextExtracts } from '../rules/coverage.ts';
import { withKey } from '../rules/key-lookup.ts';
import { packedFor, unpacked } from '../rules/packs.ts';
import { placeholdersFilled } from '../rules/placeholders.ts';
import {
  EXTRACT,
  fullTimelines,
  hasRow,
  INCOMING,
  positionsOf,
  rowsFrom,
  storedOrigins,
  type TimelineSpec,
  TRACKING,
  vaultRows,
} from '../rules/positions.ts';
import type { VaultReader } from '../rules/reader.ts';
import { type DerivedPatches, derivedRows, replacing } from '../rules/rederive.ts';
import { isChange, withValidity } from '../rules/versions.ts';
import { sparingLatestPatch } from '../schema/latest-table.ts';
import {
  aliased,
  anyDiffers,
  fieldsOf,
  type Satellite,
  type SatelliteColumn,
  satellitesOf,
  slot,
  slots,
} from '../schema/satellites.ts';
import { needsRow, satelliteDiffers, trackingDiffers } from './needs-row.ts';
import { distinctKeys, effectMeasures, type PathResult } from './path.ts';

export interface Replaying {
  stored: VaultReader;
  /** An `undo` brings a statement for every position of its keys, each with its `row_kind`. */
  kind: DeliveryKind | 'undo';
  /** A table or step with the incoming statements. */
  incoming: Sql;
  /** A table or step with the `hash_key` and slots of their keys, each once. */
  keys: Sql;
  /** A condition on `load_time` that leaves out the rows of the loads which are being taken back. */
  counts?: Sql;
}

const storedRowsOf = ({ stored, keys, counts = sql`true` }: Replaying) =>
  sql`${stored.standingFor(keys)} and ${counts}`;

/** The incoming statements and the stored rows. An extract stores nothing for an unchanged key, so the next one is marked. */
function incomingAndStored(spec: TimelineSpec, replaying: Replaying): Sql {
  const { stored, kind, incoming } = replaying;
  const hasKinds = kind === 'undo' || !stored.definition.marksRepairs;
  const statements = hasKinds
    ? incoming
    : step('delivered_statements', sql`select *, ${nullOf('text')} as row_kind from ${incoming}`);
  const rows = [rowsFrom(spec, INCOMING, statements)];
  if (!stored.isNew) rows.push(vaultRows(spec, stored, storedRowsOf(replaying)));
  if (!stored.isNew && kind !== 'undo') rows.push(rowsFrom(spec, EXTRACT, nextExtracts(stored, incoming)));
  return step('all_rows', unionAll(rows));
}

/** A step with every position that matters: the statement that will stand there, beside the stored one (`stored_c0`, …). */
function overlaid(definition: Definition, replaying: Replaying): Sql {
  const spec = fullTimelines(definition);
  const isIncoming = sql`origin = ${INCOMING}`;
  const fields = fieldsOf(spec.satellites);
  const value = (field: SatelliteColumn) =>
    sql`case when ${isIncoming} and is_present then ${slot(field)} else ${slot(field, 'stored_')} end`;
  const isVoid = sql`case when ${isIncoming} then coalesce(row_kind = 'void', false) else stored_void and not has_extract end`;
  return step(
    'overlaid',
    sql`select hash_key, inscription_time, source_sequence, ${isIncoming} as is_incoming, is_last,
      coalesce(last_extract = inscription_time, false) and source_sequence is null as at_extract,
      case when ${isIncoming} then is_present else stored_present end as is_present, stored_present,
      case when ${isIncoming} then source_time else stored_time end as source_time, stored_time, has_stored_values,
      ${definition.marksRepairs ? isVoid : sql`false`} as is_void, stored_void
      ${commaThen([...storedOrigins(spec.satellites).map(hasRow), ...aliased(fields, value), ...slots(fields, 'stored_')])}
    from ${positionsOf(spec, incomingAndStored(spec, replaying))}`,
  );
}

/** A void position states nothing, but it has rows. They are made to repeat the statement before, so that they do no harm. */
function voidsRepeating(definition: Definition, positions: Sql): Sql {
  if (!definition.marksRepairs) return positions;
  const satellites = satellitesOf(definition);
  const fields = fieldsOf(satellites);
  const values = Object.fromEntries(fields.map((field) => [`stated_${field.slot}`, slot(field)]));
  const columns = { stated_present: sql`is_present`, stated_time: sql`source_time`, ...values };
  const filled = fillForward('last_stated', positions, {
    by: [sql`hash_key`],
    fills: [{ from: sql`not is_void`, columns }],
  });
  const value = (field: SatelliteColumn) =>
    sql`case when stated_present then ${slot(field, 'stated_')} else ${slot(field, 'stored_')} end`;
  return step(
    'voids_repeating',
    sql`select hash_key, inscription_time, source_sequence, is_incoming, is_last, at_extract, is_void, stored_void,
      coalesce(stated_present, false) as is_present, stored_present, stated_time as source_time, stored_time, has_stored_values
      ${commaThen([...storedOrigins(satellites).map(hasRow), ...aliased(fields, value), ...slots(fields, 'stored_')])}
    from ${filled}`,
  );
}

/** Whether a satellite says anything at a position. It keeps no values for an absent key, but a corrected row stays. */
const speaksAt = ({ number }: Satellite) => sql`(is_present or ${hasRow(number)})`;

/** Whether a statement is stored at this very position, so that an incoming one replaces it. */
const isTaken = sql`(${hasRow(TRACKING)} and not stored_void or at_extract)`;

/** A step that adds to each position what the positions before it would imply there, as `previous_c0`, … */
function withNeighbours(definition: Definition, positions: Sql): Sql {
  const ordered = inOrder([sql`hash_key`]);
  const previousValues = satellitesOf(definition).flatMap((satellite) => {
    // The last position needs the values too, since `latest_*` keeps them for an absent key.
    const among = inOrder([sql`hash_key`, sql`(${speaksAt(satellite)} or is_last)`]);
    return [
      sql`lag(true) over (${among}) is null as is_first_${satellite.number}`,
      ...aliased(satellite.fields, (field) => sql`lag(${slot(field)}) over (${among})`, 'previous_'),
    ];
  });
  return step(
    'with_neighbours',
    sql`select *, coalesce(lag(is_present) over (${ordered}), false) as previous_present,
      lag(source_time) over (${ordered}) as previous_time,
      coalesce(lag(is_incoming) over (${ordered}), false) as follows_incoming,
      not coalesce(lead(is_incoming) over (${ordered}), true) as precedes_stored,
      max(case when not is_incoming or ${isTaken} then inscription_time end) over (partition by hash_key) as last_stored,
      ${countIf(sql`is_present`)} over (partition by hash_key) as presences ${commaThen(previousValues)}
    from ${positions}`,
  );
}

/**
 * A step that marks the positions which need a row. Where a table has a row at the position, the statement is compared
 * with that. Where it has none, the statement is compared with what the positions before it imply.
 */
function compressed(definition: Definition, { kind }: Replaying, positions: Sql): Sql {
  const satellites = satellitesOf(definition);
  const needsSatelliteRow = (satellite: Satellite) => sql`
      case when ${hasRow(satellite.number)} then ${satelliteDiffers(satellite, 'stored_')}
        else ${satelliteDiffers(satellite, 'previous_', sql`is_incoming and is_first_${satellite.number}`)} end
        as ${needsRow(satellite.number)}`;
  const values = satellites.flatMap((satellite) =>
    aliased(
      satellite.fields,
      (field) => sql`case when ${speaksAt(satellite)} then ${slot(field)} else ${slot(field, 'previous_')} end`,
    ),
  );
  const before = (name: string) =>
    sql`case when ${isTaken} then ${raw(`stored_${name}`)} else ${raw(`previous_${name}`)} end`;
  const contradicts = sql`(${trackingDiffers('stored_')} or is_present and ${anyDiffers(fieldsOf(satellites), 'stored_')})`;
  const hasAnyRow = anyOf(storedOrigins(satellites).map(hasRow));
  // The log remembers an extract's position. Any other statement has a tracking row, by which an undo knows of it.
  const isRecorded = kind === 'changes' || kind === 'partial' ? sql`is_incoming` : sql`false`;
  return step(
    'compressed',
    sql`select hash_key, inscription_time, source_sequence, is_incoming, is_last, is_present, source_time ${commaThen(values)},
      has_stored_values or presences > 0 as has_values,
      case when ${hasRow(TRACKING)} then ${trackingDiffers('stored_')} else ${trackingDiffers('previous_')} end
        or ${isRecorded} or is_void <> stored_void and ${hasAnyRow} as ${needsRow(TRACKING)},
      case when is_void then 'void' when ${kind === 'undo' ? sql`true` : sql`not is_incoming`} then 'repair' end as row_kind
      ${commaThen(satellites.map(needsSatelliteRow))},
      ${before('present')} as was_present, ${before('time')} as was_time
      ${commaThen(aliased(valuesOf(definition), (column) => before(column.slot), 'was_'))},
      is_incoming and not ${isTaken} and (precedes_stored or coalesce(inscription_time < last_stored, false)) as is_late,
      is_incoming and ${isTaken} and ${contradicts} as is_correction,
      follows_incoming and at_extract and not is_incoming and not ${hasAnyRow} and ${isChange(definition, 'previous_')} as overrules
    from ${withNeighbours(definition, positions)}`,
  );
}

/** The columns of a timeline that say what its statements do. */
function effectColumns(definition: Definition): Sql[] {
  const flags = sql`is_incoming, row_kind, source_time, was_present, was_time, is_late, is_correction, overrules`;
  return [flags, ...storedOrigins(satellitesOf(definition)).map(needsRow)];
}

/** The keys' new timelines, with their validity. */
function timelines(definition: Definition, replaying: Replaying): Sql {
  const positions = voidsRepeating(definition, overlaid(definition, replaying));
  const values = [...slots(fieldsOf(satellitesOf(definition))), ...slots(valuesOf(definition), 'was_')];
  return sql`
    select hash_key, inscription_time, source_sequence, is_last, is_present, has_values, starts_at, ends_at,
      latest_time, latest_start, ${list([...effectColumns(definition), ...values])}
    from ${withValidity(fullTimelines(definition), compressed(definition, replaying, positions))}`;
}

/** Stages the timelines and counts their effects, in one round trip. It also gives the server's `clock` at its end. */
export async function replay(workspace: Workspace, replaying: Replaying): Promise<PathResult & { clock: string }> {
  const { stored, keys, kind } = replaying;
  const { definition } = stored;
  const packed = packedFor(definition, workspace.dialect);
  const timeline = stageNumbered(workspace, 'timeline', timelines(packed, replaying));
  const rows = unpacked(timeline.rows, fieldsOf(satellitesOf(packed)));
  // A placeholder changes nothing, so the statements are counted with the values that it stands for.
  const kept = [...timeline.columns, ...effectColumns(definition)];
  const withPrevious = unpacked(rows, valuesOf(packed), 'was_');
  const filled = placeholdersFilled(fullTimelines(definition), withPrevious, { kept, hasPrevious: true });
  const counting = { isOwn: sql`true`, isIncoming: sql`is_incoming`, landsAmongStored: true };
  const measures = {
    addresses: timeline.range,
    effects: effectMeasures(definition, { ...counting, keys: kind === 'changes' ? distinctKeys : countIf }),
  };
  const row = await oneRow(
    workspace,
    labelled('count timeline', sql`select ${measuring(measures)}, ${clock} as clock_time from ${filled}`),
  );
  const { addresses, effects } = countsIn(row, measures);
  const values = [...slots(valuesOf(definition)), ...slots(valuesOf(definition), 'was_')];
  const shown = [sql`inscription_time`, sql`is_present`, sql`was_present`, ...values];
  const amendments = stored.amendments(storedRowsOf(replaying));
  const { history, latest } = derivedRows(definition, keys, timeline.rows, amendments, packed);
  let versions: Sql | undefined;
  function stagedHistory(): Sql {
    versions ??= workspace.stage('versions', history);
    return sql`select * from ${versions}`;
  }
  function patches(): DerivedPatches {
    const whole = replacing(definition, stored.isNew ? undefined : keys, { history: stagedHistory(), latest });
    // An engine that packs a table's columns pays for each of them when it adds any rows, however few.
    const isWorthSparing = !stored.isNew && packed !== definition;
    return isWorthSparing ? { ...whole, latest: sparingLatestPatch(definition, keys, latest) } : whole;
  }
  return {
    rows,
    rowKind: sql`row_kind`,
    rowNumbers: timeline.numbers(row, addresses),
    incoming: step(
      'replayed',
      withKey(definition, keys, step('landed', sql`select * from ${filled} where is_incoming`), shown),
    ),
    effects,
    clock: String(row.clock_time),
    amendedVersions: amendments && stagedHistory,
    patches,
  };
}
