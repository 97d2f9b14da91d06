/**
 * A change event may hold a placeholder for a large value that did not change. The vault keeps the placeholder, because
 * the event that set the value may arrive later. It is replaced whenever versions are derived.
 */
import { type Definition, valuesOf } from '../../model/definition.ts';
import { settingsOf } from '../../model/headers.ts';
import { unchangedCell } from '../../model/unchanged.ts';
import { literal } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, type Sql, sql, step } from '../../sql/fragment.ts';
import { fillForward, inOrder } from '../../sql/windows.ts';
import { aliased, type SatelliteColumn, slot, slots } from '../schema/satellites.ts';
import type { TimelineSpec } from './positions.ts';

/** Those of the columns that may hold placeholders. */
export function withPlaceholders<C extends SatelliteColumn>({ settings }: Definition, columns: C[]): C[] {
  return columns.filter(({ name, type }) => settingsOf(settings, name).placeholders && unchangedCell(type));
}

export function isPlaceholder(column: SatelliteColumn, prefix = ''): Sql {
  // A text column may have been widened from either of the other types, and then holds their placeholders.
  const types = column.type === 'text' ? (['text', 'json', 'binary'] as const) : [column.type];
  const cells = types.map((type) => literal(unchangedCell(type) ?? null, column.type));
  return sql`coalesce(${slot(column, prefix)} in (${list(cells)}), false)`;
}

/** Whether a row holds any placeholder. There is no condition for a table that has never had one. */
export function holdsPlaceholder(definition: Definition, prefix = ''): Sql | undefined {
  const columns = withPlaceholders(definition, valuesOf(definition));
  return columns.length ? anyOf(columns.map((column) => isPlaceholder(column, prefix))) : undefined;
}

/**
 * The statements with each placeholder replaced by the value last set since the key appeared, or by null. They keep
 * their position, `is_present`, their values and the columns `kept`, and with `hasPrevious` also the `was_` values.
 */
export function placeholdersFilled(
  { definition, by }: Pick<TimelineSpec, 'definition' | 'by'>,
  statements: Sql,
  { kept, hasPrevious = false }: { kept: Sql[]; hasPrevious?: boolean },
): Sql {
  const columns = withPlaceholders(definition, valuesOf(definition));
  if (!columns.length) return statements;
  const others = valuesOf(definition).filter((column) => !columns.includes(column));
  const fills = columns.map((column) => ({
    from: sql`not (is_present and ${isPlaceholder(column)})`,
    columns: { [`filled_${column.slot}`]: sql`case when is_present then ${slot(column)} end` },
  }));
  const previous = (column: SatelliteColumn) => sql`
    case when ${isPlaceholder(column, 'was_')} then lag(${slot(column, 'filled_')}) over (${inOrder(by)})
      else ${slot(column, 'was_')} end`;
  return step(
    'without_placeholders',
    sql`select ${list(by)}, inscription_time, source_sequence, is_present ${commaThen([...kept, ...slots(others)])}
      ${commaThen(aliased(columns, (column) => slot(column, 'filled_')))}
      ${commaThen(hasPrevious ? [...slots(others, 'was_'), ...aliased(columns, previous, 'was_')] : [])}
    from ${fillForward('values_last_set', statements, { by, fills })}`,
  );
}
