import type { Definition } from '../../../model/definition.ts';
import { anyOf, commaThen, identifier, list, type Sql, sql, step, table } from '../../../sql/fragment.ts';
import type { TableSpec } from '../../../sql/schema.ts';
import { inOrder } from '../../../sql/windows.ts';
import { loadSpans } from '../../log/log.ts';
import {
  aliased,
  anyDiffers,
  historySatellitesOf,
  physicalName,
  type Satellite,
  slot,
  slots,
} from '../../schema/satellites.ts';
import { satelliteSpec } from '../../schema/tables.ts';

/**
 * Makes a satellite's rows from the PSA's. They keep their positions, loads and row ids, and those of undone loads are
 * included, so that every past belief can still be read. A row is left out only if the row before it has the same values
 * and stood for the whole time that this one did.
 *
 *   day  load        value   kept
 *   1    1           a       yes
 *   2    3           a       no
 *   3    2           a       yes    the row before it came with a later load
 *   4    4 (undone)  b       yes
 *   5    5           b       yes    the row before it was undone
 */
function replayed(definition: Definition, { fields }: Satellite): Sql {
  const inTime = sql`over (${inOrder([sql`hash_key`], sql`load_time`)})`;
  const own = sql`hash_key, inscription_time, source_sequence, load_id, load_time, row_id`;
  const psaRows = step(
    'psa_rows',
    sql`select psa.hash_key, psa.inscription_time, psa.source_sequence, psa.load_id, psa.load_time, psa.row_id, spans.undone_at
          ${commaThen(aliased(fields, ({ vaultName }) => sql`psa.${identifier(vaultName)}`))}
        from ${table(physicalName('psa', definition.name))} as psa
        join ${step('load_spans', loadSpans(definition))} as spans on spans.load_time = psa.load_time`,
  );
  const neighbours = step(
    'with_previous_row',
    sql`select ${own}, undone_at ${commaThen(slots(fields))},
          lag(load_time) ${inTime} as previous_load, lag(undone_at) ${inTime} as previous_undone
          ${commaThen(aliased(fields, (field) => sql`lag(${slot(field)}) ${inTime}`, 'previous_'))}
        from ${psaRows}`,
  );
  const isNeeded = anyOf([
    sql`previous_load is null or previous_load > load_time`,
    sql`previous_undone is not null and (undone_at is null or previous_undone < undone_at)`,
    anyDiffers(fields, 'previous_'),
  ]);
  return sql`
    select ${own}, ${list(fields.map((field) => sql`${slot(field)} as ${identifier(field.vaultName)}`))}
    from ${neighbours} where ${isNeeded}`;
}

/** Every satellite of the history, and the rows that the PSA gives it. */
export function replays(definition: Definition): { table: TableSpec; rows: Sql }[] {
  return historySatellitesOf(definition).map((satellite) => ({
    table: satelliteSpec(definition, satellite),
    rows: replayed(definition, satellite),
  }));
}
