import { type Definition, keyOf } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import type { StoredType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { differs, instant, nullOf } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, nothing, raw, type Sql, sql } from '../../sql/fragment.ts';
import { sameKey } from '../../sql/patch.ts';
import { holdsPlaceholder } from '../rules/placeholders.ts';
import type { VaultReader } from '../rules/reader.ts';
import { isRepeat, startOf } from '../rules/versions.ts';
import { hashKey } from '../schema/hash.ts';
import {
  aliased,
  fieldsOf,
  type SatelliteColumn,
  satellitesOf,
  slot,
  slotColumns,
  slots,
} from '../schema/satellites.ts';
import { mayChain } from './append.ts';
import { directWrites } from './compress.ts';
import { stagedWithPlaces } from './numbering.ts';
import { keyed, perKey } from './per-key.ts';
import { type Horizon, pathOf } from './route.ts';
import { asOfSequence, type Delivered, marksAbsence, timeInExtract } from './stage.ts';

/** What each statement is compared with: its key's `state` or, where it `chains`, the statement before it. */
function stateColumns(definition: Definition, { isNew = false, chains = false } = {}): Sql {
  const kept = (name: string, type: StoredType) => (isNew ? nullOf(type) : raw(`state.${name}`));
  const isTrue = (name: string) => (isNew ? sql`false` : sql`coalesce(${kept(name, 'boolean')}, false)`);
  const before = (value: Sql, name: string) =>
    chains ? sql`case when is_first then ${value} else ${raw(`previous_${name}`)} end` : value;
  const holds = holdsPlaceholder(definition, 'state.');
  const values = (field: SatelliteColumn) => before(kept(field.slot, field.type), field.slot);
  return sql`${isNew ? sql`false` : sql`state.is_present is not null`} as is_known,
    ${before(isTrue('is_present'), 'present')} as was_present, ${before(kept('source_time', 'timestamp'), 'time')} as was_time,
    ${kept('latest_instant', 'timestamp')} as latest_instant, ${kept('latest_time', 'timestamp')} as latest_time,
    ${kept('latest_start', definition.timeType)} as latest_start,
    ${isTrue('has_values')} ${chains ? sql`or not is_first` : nothing} as has_values
    ${commaThen(aliased(fieldsOf(satellitesOf(definition)), values, 'was_'))}
    ${commaThen(holds ? [sql`${isNew ? sql`false` : holds} as held_placeholder`] : [])}`;
}

/** A whole extract's rows that differ from the state, and the absence of each key that it lacks. */
function differing(definition: Definition, delivered: Delivered, rows: Sql, state: Sql): Sql {
  const fields = fieldsOf(satellitesOf(definition));
  const key = keyOf(definition);
  const asOf = required(delivered.asOf, "an extract's as-of");
  // The join holds every row in memory, so what follows from other columns is worked out after it.
  const isPresent = marksAbsence(delivered)
    ? sql`case when is_delivered then staged.is_present else false end`
    : sql`(is_delivered is not null)`;
  const time = timeInExtract(sql`written_time`, asOf);
  const valuesDiffer = anyOf(fields.map((field) => differs(slot(field, 'staged.'), slot(field, 'state.'))));
  return sql`
    select ${list(aliased(key, (column) => sql`coalesce(${slot(column, 'staged.')}, ${slot(column, 'state.')})`))},
      ${instant(asOf)} as inscription_time, ${asOfSequence(definition, delivered)} as source_sequence,
      ${isPresent} as is_present, ${time} as source_time, written_time ${commaThen(slots(fields, 'staged.'))},
      coalesce(is_delivered, false) as is_delivered, ${stateColumns(definition)}
    from (select *, true as is_delivered from (${rows}) as delivered) as staged
    full join ${state} as state on ${sameKey(slotColumns(key), sql`staged`, sql`state`)}
    where ${differs(isPresent, sql`coalesce(state.is_present, false)`)}
      or ${differs(time, sql`state.source_time`)} or ${isPresent} and ${valuesDiffer}`;
}

export interface Comparison {
  stored: VaultReader;
  delivered: Delivered;
  /** The staged rows. */
  rows: Sql;
  /** Each key's state before them. */
  state: Sql;
  horizon: Horizon;
}

function hashed(definition: Definition, rows: Sql): Sql {
  return sql`select ${hashKey(definition)} as hash_key, found.* from (${rows}) as found`;
}

/** Changes, or some of a table's rows, beside their keys' latest states. */
function withStates({ dialect }: Workspace, { stored, delivered, rows }: Comparison): Sql {
  const { definition } = stored;
  const key = keyOf(definition);
  const own = [
    ...['hash_key', 'inscription_time', 'source_sequence', 'is_present', 'source_time', 'written_time'],
    ...[...key, ...fieldsOf(satellitesOf(definition))].map((field) => field.slot),
    ...Object.keys(perKey(definition, delivered)),
  ];
  return sql`
    select ${list(own.map((name) => raw(`staged.${name}`)))}, true as is_delivered,
      ${stateColumns(definition, { chains: mayChain(definition, delivered) })}
    from (${keyed(definition, delivered, hashed(definition, rows))}) as staged
    left join ${stored.latestOf(rows, dialect)} as state on ${sameKey(slotColumns(key), sql`staged`, sql`state`)}`;
}

/**
 * The statements that may say something new, each with its `hash_key`, what came before it (`was_present`, `was_time`,
 * `was_c0`, …), its key's `path`, and the rows that it needs if that is direct. One row of each key `is_first`, and
 * that one always has the key's state before it. Only these keys are ever hashed.
 */
export function narrowed(workspace: Workspace, comparison: Comparison): Sql {
  const { stored, delivered, rows, state, horizon } = comparison;
  const { definition } = stored;
  const chains = mayChain(definition, delivered);
  const isWhole = delivered.kind === 'extract';
  const routed = (found: Sql) => sql`
    select *, ${pathOf(definition, horizon, { chains })} as path, ${directWrites(definition, delivered.kind)}
    from (
      select *, case when not (is_first and ${isRepeat(definition, 'was_')}) then ${startOf(definition, sql`latest_time`)} end as held_from
      from (${found}) as keyed
    ) as started`;
  const kept = (found: Sql) => stagedWithPlaces(workspace, 'narrowed', found);
  if (!stored.isNew) {
    const found = isWhole
      ? keyed(definition, delivered, hashed(definition, differing(definition, delivered, rows, state)))
      : withStates(workspace, comparison);
    return sql`(${kept(routed(found))})`;
  }
  // A first load keeps every row, and what is the same for them all is not worth storing.
  const all =
    delivered.kind === 'changes'
      ? kept(keyed(definition, delivered, hashed(definition, rows)))
      : keyed(definition, delivered, kept(hashed(definition, rows)));
  const none = stateColumns(definition, { isNew: true, chains });
  return sql`(${routed(sql`select *, true as is_delivered, ${none} from (${all}) as statements`)})`;
}
