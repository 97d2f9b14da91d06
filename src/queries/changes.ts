import { type Column, type Definition, keyOf, trackedOf } from '../model/definition.ts';
import type { Instant } from '../model/time.ts';
import { isNumber } from '../model/types.ts';
import type { Materialize } from '../sql/engine.ts';
import { asText, cast, differs } from '../sql/expressions.ts';
import { allOf, anyOf, commaThen, list, Sql, sql, step, text, unionAll } from '../sql/fragment.ts';
import { isOpen } from '../vault/rules/from-vault.ts';
import { aliased, slot, slots } from '../vault/schema/satellites.ts';
import { keyColumns, ourColumn, type Report, slotNames, tableColumn } from './report.ts';
import { shownText } from './shown-text.ts';
import { type TableAsKnown, timeConstant, versionsStep } from './table-as-known.ts';

export interface ChangeFilter {
  /** Only changes at or after this time. */
  from?: Instant;
  /** Only changes before this time. */
  to?: Instant;
  /** A condition on the key's slots. */
  keys?: Sql;
}

/** A value as JSON text, spelled as `--format json` spells it. */
function jsonText(value: Sql, column: Column, zone: string): Sql {
  const plain = asText(value, column.type);
  const quoted = new Sql((dialect) => dialect.jsonString(shownText(value, column, zone).render(dialect)));
  const written =
    column.type === 'float'
      ? sql`case when ${plain} in ('NaN', 'Infinity', '-Infinity') then ${quoted} else ${plain} end`
      : isNumber(column.type) || column.type === 'boolean' || column.type === 'json'
        ? plain
        : quoted;
  return sql`case when ${value} is null then 'null' else ${written} end`;
}

/** Joins texts in a balanced tree, since a chain of hundreds of `||` passes the engines' limits on depth. */
function concatenated(parts: Sql[]): Sql {
  if (parts.length <= 4) return parts.length ? list(parts, ' || ') : text('');
  const half = Math.ceil(parts.length / 2);
  return sql`(${concatenated(parts.slice(0, half))}) || (${concatenated(parts.slice(half))})`;
}

/** The text of a JSON object that holds the `previous_` value of each column that changed, with its names in order. */
function earlierValues(definition: Definition): Sql {
  const members = trackedOf(definition)
    .toSorted((a, b) => (a.name < b.name ? -1 : 1))
    .map((column) => {
      const [previous, name] = [slot(column, 'previous_'), text(`,${JSON.stringify(column.name)}:`)];
      return sql`case when ${differs(previous, slot(column))}
        then ${name} || ${jsonText(previous, column, definition.timezone)} else '' end`;
    });
  return sql`'{' || substr(${concatenated(members)}, 2) || '}'`;
}

/**
 * Each version gives a change at its start. It gives another at its end, unless it is open or the next one starts there.
 *
 *   price  valid_from  valid_to        change_kind  changed_at  price  old_text
 *   10     1 Jan       2 Jan      →    added        1 Jan       10
 *   12     2 Jan       5 Jan           changed      2 Jan       12     {"price":10}
 *                                      removed      5 Jan       12
 */
function changeRows(known: TableAsKnown, { from, to, keys }: ChangeFilter): Sql {
  const { definition } = known;
  const [key, tracked] = [list(slots(keyOf(definition))), trackedOf(definition)];
  const inTime = sql`partition by ${key} order by valid_from`;
  const withNeighbours = step(
    'versions_with_neighbours',
    sql`select ${key}${commaThen(slots(tracked))}, valid_from, valid_to,
      coalesce(lag(valid_to) over (${inTime}) = valid_from, false) as follows_a_version,
      ${differs(sql`lead(valid_from) over (${inTime})`, sql`valid_to`)} and not (${isOpen(definition, sql`valid_to`)}) as ends_in_removal
      ${commaThen(aliased(tracked, (column) => sql`lag(${slot(column)}) over (${inTime})`, 'previous_'))}
    from ${versionsStep(known, keys)} as versions`,
  );
  const all = step(
    'starts_and_ends',
    sql`select ${key}${commaThen(slots(tracked))},
      case when is_end then 'removed' when follows_a_version then 'changed' else 'added' end as change_kind,
      case when is_end then valid_to else valid_from end as changed_at,
      case when follows_a_version and not is_end then ${earlierValues(definition)} end as old_text
    from ${withNeighbours} as versions cross join (select false as is_end union all select true) as sides
    where ends_in_removal or not is_end`,
  );
  const constant = (time: Instant) => timeConstant(time, definition.timeType, definition.timezone);
  const bounds = [from && sql`changed_at >= ${constant(from)}`, to && sql`changed_at < ${constant(to)}`];
  return sql`select * from ${all} as changes where ${allOf(bounds.filter((bound) => bound !== undefined))}`;
}

function reportOf(definition: Definition, changeRows: Sql): Report {
  return {
    rows: sql`select changes.*, ${cast(sql`old_text`, 'json')} as old_values from ${step('changes', changeRows)} as changes`,
    columns: [
      ...keyColumns(definition),
      ...trackedOf(definition).map((column) => tableColumn(definition.name, column)),
      ourColumn('change', 'text', 'change_kind'),
      ourColumn('changed_at', definition.timeType),
      ourColumn('old', 'json', 'old_values'),
    ],
    order: ['changed_at', ...slotNames(keyOf(definition))],
    zone: definition.timezone,
  };
}

/** Every start, change and end of a version, by time and then key. */
export function changes(known: TableAsKnown, filter: ChangeFilter): Report {
  return reportOf(known.definition, changeRows(known, filter));
}

/**
 * The rows that have entered the list of changes since a moment, and those that have left it, which are `retracted`.
 * Each list has at most one row for a key and a time, so a row is compared only with its counterpart in the other list.
 */
export function changesSince(
  known: TableAsKnown,
  since: Instant,
  filter: ChangeFilter,
  materialize?: Materialize,
): Report {
  const { definition } = known;
  const listAt = (name: string, knownAt: Instant | undefined) => {
    const rows = changeRows({ definition, knownAt, keepKeys: materialize }, filter);
    return step(name, materialize?.(rows) ?? rows);
  };
  const bothLists = step(
    'both_lists',
    unionAll([
      sql`select changes.*, 0 as list_number from ${listAt('changes_then', since)} as changes`,
      sql`select changes.*, 1 as list_number from ${listAt('changes_now', known.knownAt)} as changes`,
    ]),
  );
  const counterparts = sql`partition by ${list(slots(keyOf(definition)))}, changed_at order by list_number`;
  const compared = [...slots(trackedOf(definition)), sql`change_kind`, sql`old_text`];
  const differsFrom = (neighbour: Sql) =>
    anyOf(compared.map((column) => differs(column, sql`${neighbour}(${column}) over (${counterparts})`)));
  const marked = step(
    'compared_changes',
    sql`select changes.*, list_number = 0 as retracted,
      case list_number when 0 then ${differsFrom(sql`lead`)} else ${differsFrom(sql`lag`)} end as is_in_one_list
    from ${bothLists} as changes`,
  );
  const report = reportOf(definition, sql`select * from ${marked} as changes where is_in_one_list`);
  return {
    ...report,
    columns: [...report.columns, ourColumn('retracted', 'boolean')],
    order: [...report.order, 'list_number'],
  };
}
