import { type Definition, keyOf, sequenceTypeOf, valuesOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import type { Materialize } from '../sql/engine.ts';
import { instant } from '../sql/expressions.ts';
import { list, raw, type Sql, sql, step } from '../sql/fragment.ts';
import { beliefs, statements } from '../vault/rules/from-vault.ts';
import { historyTime } from '../vault/rules/versions.ts';
import { slots } from '../vault/schema/satellites.ts';
import { hasKey, type KeyValue } from './keys.ts';
import { keyAndValues, ourColumn, type Report, slotNames, validityColumns } from './report.ts';
import { knownVersions, type TableAsKnown } from './table-as-known.ts';

const shownSlots = (definition: Definition) => list(slots([...keyOf(definition), ...valuesOf(definition)]));

/** The versions, by key and time. */
export function history(known: TableAsKnown, key?: KeyValue): Report {
  const { definition } = known;
  return {
    rows: knownVersions(known, hasKey(definition, key)),
    columns: [...keyAndValues(definition), ...validityColumns(definition)],
    order: [...slotNames(keyOf(definition)), 'valid_from'],
    zone: definition.timezone,
  };
}

/** Whether `time` is at or before a moment. Without a moment, whether there is such a time at all. */
export function happenedBy(time: Sql, moment: Instant | undefined): Sql {
  return moment ? sql`${time} <= ${instant(moment)}` : sql`${time} is not null`;
}

/** Every version ever believed, by key and then in the order in which it was learned. `known_to` is null if it still is. */
export function beliefHistory(
  { definition, knownAt }: TableAsKnown,
  key?: KeyValue,
  materialize?: Materialize,
): Report {
  const { timeType } = definition;
  const ended = sql`case when ${happenedBy(sql`known_to`, knownAt)} then known_to end`;
  return {
    rows: sql`
      select ${shownSlots(definition)}, valid_from, valid_to, load_id, known_from,
        ${historyTime(definition, sql`known_from`)} as shown_from, ${historyTime(definition, ended)} as shown_to
      from ${step('all_beliefs', beliefs(definition, { where: hasKey(definition, key), materialize }))} as beliefs where ${happenedBy(sql`known_from`, knownAt)}`,
    columns: [
      ...keyAndValues(definition),
      ...validityColumns(definition),
      ourColumn('known_from', timeType, 'shown_from'),
      ourColumn('known_to', timeType, 'shown_to'),
      ourColumn('load_id', 'integer'),
    ],
    order: [...slotNames(keyOf(definition)), 'known_from', 'valid_from'],
    zone: definition.timezone,
  };
}

/** Every stored statement, by key and position. */
export function statementHistory({ definition, knownAt, keepKeys }: TableAsKnown, key?: KeyValue): Report {
  const { timeType } = definition;
  const shown = (name: string) => sql`${historyTime(definition, raw(name))} as shown_${raw(name)}`;
  return {
    rows: sql`
      select statements.*, not is_present as is_absent, source_sequence is not null as has_sequence,
        ${shown('inscription_time')}, ${shown('source_time')}
      from ${step('all_statements', statements(definition, knownAt, hasKey(definition, key), keepKeys))} as statements`,
    columns: [
      ...keyAndValues(definition),
      ...validityColumns(definition),
      ourColumn('deleted', 'boolean', 'is_absent'),
      ourColumn('inscription_time', timeType, 'shown_inscription_time'),
      ourColumn('source_sequence', sequenceTypeOf(definition)),
      ourColumn('source_time', timeType, 'shown_source_time'),
      ourColumn('load_id', 'integer'),
    ],
    order: [...slotNames(keyOf(definition)), 'inscription_time', 'has_sequence', 'source_sequence'],
    zone: definition.timezone,
  };
}
