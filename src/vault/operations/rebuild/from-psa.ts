import type { Definition } from '../../../model/definition.ts';
import { anyOf, commaThen, identifier, list, type Sql, sql, table } from '../../../sql/fragment.ts';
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
 * A satellite's rows from the PSA's, with their positions, loads and row ids, undone loads' too, so that every past
 * belief can still be read. A row is left out only if the one before it says the same in every belief that has it.
 */
function replayed(definition: Definition, { fields }: Satellite): Sql {
  const ordered = inOrder([sql`hash_key`], sql`load_time`);
  const own = sql`hash_key, inscription_time, source_sequence, load_id, load_time, row_id`;
  const isNeeded = anyOf([
    sql`previous_load is null or previous_load > load_time`,
    sql`previous_undone is not null and (undone_at is null or previous_undone < undone_at)`,
    anyDiffers(fields, 'previous_'),
  ]);
  return sql`
    select ${own}, ${list(fields.map((field) => sql`${slot(field)} as ${identifier(field.vaultName)}`))}
    from (
      select ${own}, undone_at ${commaThen(slots(fields))},
        lag(load_time) over (${ordered}) as previous_load, lag(undone_at) over (${ordered}) as previous_undone
        ${commaThen(aliased(fields, (field) => sql`lag(${slot(field)}) over (${ordered})`, 'previous_'))}
      from (
        select psa.hash_key, psa.inscription_time, psa.source_sequence, psa.load_id, psa.load_time, psa.row_id, spans.undone_at
          ${commaThen(aliased(fields, ({ vaultName }) => sql`psa.${identifier(vaultName)}`))}
        from ${table(physicalName('psa', definition.name))} as psa
        join (${loadSpans(definition)}) as spans on spans.load_time = psa.load_time
      ) as archived
    ) as neighbours
    where ${isNeeded}`;
}

/** Every satellite of the history, and the rows that the PSA gives it. */
export function replays(definition: Definition): { table: TableSpec; rows: Sql }[] {
  return historySatellitesOf(definition).map((satellite) => ({
    table: satelliteSpec(definition, satellite),
    rows: replayed(definition, satellite),
  }));
}
