/**
 * Narrows a delivery to the statements that may say something new, and puts them in the work table `narrowed`. Only
 * these keys are ever hashed, so an extract in which little has changed costs little more than one join.
 *
 * The table's columns are:
 *
 *   The statement     hash_key, the key and values in their slots (c0, c1, …), inscription_time, source_sequence,
 *                     is_present, source_time, written_time (the time column as given), starts_at (null for a repeat),
 *                     and is_delivered (false for the absence of a key that an extract lacks).
 *   What it follows   was_present, was_time and was_c1, …: the key's stored state or, in a chain, the statement before.
 *   The stored key    is_known, has_values, latest_instant, latest_time and latest_start, as `latest_*` has them.
 *   The incoming key  is_first, key_rows, first_instant, first_start, next_instant and the others of `perKeyColumns`.
 *   The path          is_appended, and for that path needs_row_0, needs_row_1, …
 */
import { type Definition, keyOf } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import type { StoredType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { differs, instant, nullOf } from '../../sql/expressions.ts';
import { anyOf, list, named, raw, type Sql, sql, step } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { type Numbered, numbered, stageNumbered } from '../../sql/row-numbers.ts';
import type { LogHead } from '../log/head.ts';
import { holdsPlaceholder } from '../rules/placeholders.ts';
import type { VaultReader } from '../rules/reader.ts';
import { countedTime, isRepeat, startOf } from '../rules/versions.ts';
import { hashKey } from '../schema/hash.ts';
import { fieldsOf, type SatelliteColumn, satellitesOf, slot, slotColumns, slots } from '../schema/satellites.ts';
import { rowsNeededToAppend } from './append.ts';
import { isAppendable, mayChain, perKeyColumns, withAmendedUntil, withPerKeyColumns } from './route.ts';
import { keyRowGroups, within } from './slices.ts';
import { asOfSequence, type Delivered, marksAbsence, timeInExtract } from './stage.ts';
import { isWorthTallying, type Joined, type Tally, tally } from './tally.ts';

export interface Comparison {
  stored: VaultReader;
  delivered: Delivered;
  /** A query of the staged statements. */
  rows: Sql;
  /** A table or step with each key's state before them. */
  state: Sql;
  logHead: LogHead;
  /** Conditions that divide an extract's keys into slices, which are then compared one at a time. */
  slices?: Sql[];
}

/** The narrowed rows. `totals` is set if the whole extract was counted on the way. */
export type Narrowed = Numbered & Partial<Pick<Tally, 'totals'>>;

function bySlot(fields: SatelliteColumn[], value: (field: SatelliteColumn) => Sql, prefix = ''): Record<string, Sql> {
  return Object.fromEntries(fields.map((field) => [prefix + field.slot, value(field)]));
}

/** The columns that come from the key's `state`. A table that `isNew` has no state to join. */
function stateColumns(definition: Definition, { isNew = false, chains = false } = {}): Record<string, Sql> {
  const kept = (name: string, type: StoredType) => (isNew ? nullOf(type) : raw(`state.${name}`));
  const isTrue = (name: string) => (isNew ? sql`false` : sql`coalesce(${kept(name, 'boolean')}, false)`);
  const before = (value: Sql, name: string) =>
    chains ? sql`case when is_first then ${value} else ${raw(`previous_${name}`)} end` : value;
  const holds = holdsPlaceholder(definition, 'state.');
  const values = (field: SatelliteColumn) => before(kept(field.slot, field.type), field.slot);
  return {
    is_known: isNew ? sql`false` : sql`state.is_present is not null`,
    was_present: before(isTrue('is_present'), 'present'),
    was_time: before(kept('source_time', 'timestamp'), 'time'),
    latest_instant: kept('latest_instant', 'timestamp'),
    latest_time: kept('latest_time', 'timestamp'),
    latest_start: kept('latest_start', definition.timeType),
    has_values: before(isTrue('has_values'), 'present'),
    ...bySlot(fieldsOf(satellitesOf(definition)), values, 'was_'),
    ...(holds && { held_placeholder: isNew ? sql`false` : holds }),
  };
}

function hashed(definition: Definition, rows: Sql): Sql {
  return sql`select ${hashKey(definition)} as hash_key, found.* from ${rows} as found`;
}

/** The columns of an extract's statement that follow from its as-of and its `written_time`. */
function impliedByExtract(definition: Definition, delivered: Delivered) {
  const asOf = required(delivered.asOf, "an extract's as-of");
  return {
    inscription_time: instant(asOf),
    source_sequence: asOfSequence(definition, delivered),
    source_time: timeInExtract(sql`written_time`, asOf),
  };
}

/** A whole extract's rows beside their keys' states, and the stored keys that it lacks. */
function besideState({ stored: { definition }, delivered, rows, state }: Comparison): Joined {
  const fields = fieldsOf(satellitesOf(definition));
  const key = keyOf(definition);
  // The join holds every row in memory, so whatever follows from other columns is worked out after it.
  const isPresent = marksAbsence(delivered)
    ? sql`case when is_delivered then staged.is_present else false end`
    : sql`(is_delivered is not null)`;
  const implied = impliedByExtract(definition, delivered);
  const valuesDiffer = anyOf(fields.map((field) => differs(slot(field, 'staged.'), slot(field, 'state.'))));
  const extract = step('extract_rows', sql`select *, true as is_delivered from ${step('staged', rows)}`);
  return {
    columns: {
      ...bySlot(key, (column) => sql`coalesce(${slot(column, 'staged.')}, ${slot(column, 'state.')})`),
      ...implied,
      is_present: isPresent,
      written_time: sql`written_time`,
      ...bySlot(fields, (field) => slot(field, 'staged.')),
      is_delivered: sql`coalesce(is_delivered, false)`,
      ...stateColumns(definition),
    },
    // Trino holds the right side in memory, and the extract's rows are the narrower ones.
    from: sql`${state} as state full join ${extract} as staged on ${sameKey(slotColumns(key), sql`staged`, sql`state`)}`,
    isDiffering: sql`${differs(isPresent, sql`coalesce(state.is_present, false)`)}
      or ${differs(implied.source_time, sql`state.source_time`)} or ${isPresent} and ${valuesDiffer}`,
  };
}

function differingRows({ columns, from, isDiffering }: Joined): Sql {
  return step('differing', sql`select ${named(columns)} from ${from} where ${isDiffering}`);
}

/** A whole extract's rows that differ from the state, and the absence of each key that it lacks. */
function narrowExtract(workspace: Workspace, comparison: Comparison): Narrowed {
  const { stored, delivered, slices = [] } = comparison;
  const { definition } = stored;
  const statementsOf = (differing: Sql) =>
    routed(comparison, withPerKeyColumns(definition, delivered, step('hashed', hashed(definition, differing))));
  const joined = besideState(comparison);
  if (isWorthTallying(workspace, joined)) {
    const { differing, totals } = tally(workspace, joined);
    return { ...stageNumbered(workspace, 'narrowed', statementsOf(differing)), totals };
  }
  const parts = slices.length ? slices.map((slice) => besideState(within(comparison, slice))) : [joined];
  return stageNumbered(workspace, 'narrowed', ...parts.map((part) => statementsOf(differingRows(part))));
}

/** All the changes, or the rows of a partial extract, beside their keys' latest states. */
function besideLatest({ dialect }: Workspace, { stored, delivered, rows }: Comparison): Sql {
  const { definition } = stored;
  const key = keyOf(definition);
  const own = [
    ...['hash_key', 'inscription_time', 'source_sequence', 'is_present', 'source_time', 'written_time'],
    ...[...key, ...fieldsOf(satellitesOf(definition))].map((field) => field.slot),
    ...Object.keys(perKeyColumns(definition, delivered)),
  ];
  const staged = step('staged', rows);
  return step(
    'beside_latest',
    sql`select ${list(own.map((name) => raw(`staged.${name}`)))}, true as is_delivered,
      ${named(stateColumns(definition, { chains: mayChain(delivered) }))}
    from ${withPerKeyColumns(definition, delivered, step('hashed', hashed(definition, staged)))} as staged
    left join ${stored.latestOf(staged, dialect)} as state on ${sameKey(slotColumns(key), sql`staged`, sql`state`)}`,
  );
}

/** Adds each statement's start as rule 4 gives it after the key's latest state, and the key's path. */
function routed({ stored, delivered, logHead }: Comparison, statements: Sql): Sql {
  const { definition } = stored;
  const repeats = sql`is_first and ${isRepeat(definition, 'was_')}`;
  const counted = step('counted', sql`select *, ${countedTime(repeats)} as counted_time from ${statements}`);
  const started = step('started', sql`select *, ${startOf(definition, sql`latest_time`)} as starts_at from ${counted}`);
  return sql`
    select *, ${isAppendable(stored, delivered, logHead)} as is_appended, ${rowsNeededToAppend(definition, delivered)}
    from ${withAmendedUntil(stored, started)}`;
}

/** Stages a first load's statements with their hash keys, and gives a step that adds `perKeyColumns` to them. */
async function stageIncoming(
  workspace: Workspace,
  { stored: { definition }, delivered, rows }: Comparison,
): Promise<Numbered> {
  const perKey = (statements: Sql) => withPerKeyColumns(definition, delivered, statements);
  if (delivered.kind === 'changes') {
    const all = step('hashed', hashed(definition, step('staged', rows)));
    return stageNumbered(workspace, 'incoming', sql`select * from ${perKey(all)}`);
  }
  const values = slots([...keyOf(definition), ...fieldsOf(satellitesOf(definition))]);
  const own = step('own_columns', sql`select ${list(values)}, is_present, written_time from ${step('staged', rows)}`);
  const incoming = hashed(definition, own);
  const inFile = await workspace.stageForScans?.('incoming', incoming, keyRowGroups(definition, delivered));
  const kept = inFile ? numbered(workspace, inFile) : stageNumbered(workspace, 'incoming', incoming);
  const whole = step(
    'whole_statements',
    sql`select *, ${named(impliedByExtract(definition, delivered))} from ${kept.rows}`,
  );
  return { ...kept, rows: perKey(whole) };
}

/** A first load keeps every row, so whatever follows from other columns is worked out again at each use. */
async function narrowFirstLoad(workspace: Workspace, comparison: Comparison): Promise<Numbered> {
  const { stored, delivered } = comparison;
  const { definition } = stored;
  const kept = await stageIncoming(workspace, comparison);
  const stateless = step(
    'without_state',
    sql`select *, true as is_delivered, ${named(stateColumns(definition, { isNew: true, chains: mayChain(delivered) }))}
    from ${kept.rows}`,
  );
  return { ...kept, rows: step('narrowed', routed(comparison, stateless)) };
}

export async function narrow(workspace: Workspace, comparison: Comparison): Promise<Narrowed> {
  if (comparison.stored.isNew) return narrowFirstLoad(workspace, comparison);
  if (comparison.delivered.kind === 'extract') return narrowExtract(workspace, comparison);
  return stageNumbered(workspace, 'narrowed', routed(comparison, besideLatest(workspace, comparison)));
}
