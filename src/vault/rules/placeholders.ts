import { type Definition, valuesOf } from '../../model/definition.ts';
import { settingsOf } from '../../model/headers.ts';
import { unchangedCell } from '../../model/unchanged.ts';
import { literal } from '../../sql/expressions.ts';
import { anyOf, commaThen, list, type Sql, sql } from '../../sql/fragment.ts';
import { inOrder, soFar } from '../../sql/windows.ts';
import { aliased, type SatelliteColumn, slot, slots } from '../schema/satellites.ts';
import type { TimelineSpec } from './positions.ts';

/**
 * A change may hold a placeholder for a large value that stayed as it was. The vault keeps the placeholder, since the
 * change that set the value may arrive later; it is filled in whenever versions are derived.
 */
export function withPlaceholders<F extends SatelliteColumn>({ settings }: Definition, fields: F[]): F[] {
  return fields.filter(({ name, type }) => settingsOf(settings, name).placeholders && unchangedCell(type));
}

export function isPlaceholder(field: SatelliteColumn, prefix = ''): Sql {
  // A text column may have had either of the other types.
  const types = field.type === 'text' ? (['text', 'json', 'binary'] as const) : [field.type];
  const cells = types.map((type) => literal(unchangedCell(type) ?? null, field.type));
  return sql`coalesce(${slot(field, prefix)} in (${list(cells)}), false)`;
}

/** None for a table that has never had one. */
export function holdsPlaceholder(definition: Definition, prefix = ''): Sql | undefined {
  const columns = withPlaceholders(definition, valuesOf(definition));
  return columns.length ? anyOf(columns.map((column) => isPlaceholder(column, prefix))) : undefined;
}

/**
 * The statements with each placeholder replaced by the value last set since the key appeared, or by null. Beside the
 * position, `is_present` and the values, they keep the columns `kept`, and with `hasPrevious` the values in `was_`.
 */
export function placeholdersFilled(
  { definition, by }: Pick<TimelineSpec, 'definition' | 'by'>,
  statements: Sql,
  { kept, hasPrevious = false }: { kept: Sql[]; hasPrevious?: boolean },
): Sql {
  const columns = withPlaceholders(definition, valuesOf(definition));
  if (!columns.length) return statements;
  const others = valuesOf(definition).filter((column) => !columns.includes(column));
  const run = (column: SatelliteColumn) =>
    sql`count(case when not (is_present and ${isPlaceholder(column)}) then 1 end) over (${inOrder(by)} ${soFar})`;
  const lastSet = (column: SatelliteColumn) => sql`
    first_value(case when is_present and not ${isPlaceholder(column)} then ${slot(column)} end)
      over (${inOrder([...by, slot(column, 'run_')])})`;
  const previous = (column: SatelliteColumn) => sql`
    case when ${isPlaceholder(column, 'was_')} then lag(${slot(column, 'filled_')}) over (${inOrder(by)})
      else ${slot(column, 'was_')} end`;
  return sql`
    select ${list(by)}, inscription_time, source_sequence, is_present ${commaThen([...kept, ...slots(others)])}
      ${commaThen(aliased(columns, (column) => slot(column, 'filled_')))}
      ${commaThen(hasPrevious ? [...slots(others, 'was_'), ...aliased(columns, previous, 'was_')] : [])}
    from (
      select * ${commaThen(aliased(columns, lastSet, 'filled_'))}
      from (select * ${commaThen(aliased(columns, run, 'run_'))} from (${statements}) as statements) as runs
    ) as fills`;
}
