import { type Definition, valuesOf } from '../../model/definition.ts';
import type { DeliveryKind } from '../../model/settings.ts';
import { boolean, differs } from '../../sql/expressions.ts';
import { anyOf, commaThen, raw, type Sql, sql } from '../../sql/fragment.ts';
import { inOrder } from '../../sql/windows.ts';
import { hasRow, partsOf, shapeOf, TRACKING } from '../rules/positions.ts';
import { held, isChange } from '../rules/versions.ts';
import { aliased, anyDiffers, fieldsOf, type Satellite, satellitesOf, slot, slots } from '../schema/satellites.ts';

/** Whether a statement needs a new row in a satellite, or in the tracking table. */
export function writes(part: number): Sql {
  return raw(`writes_${part}`);
}

function trackingDiffers(prefix: string): Sql {
  return sql`(is_present <> ${raw(prefix)}present or ${differs(sql`source_time`, raw(`${prefix}time`))})`;
}

/** The rows that a statement needs if it only extends its key's history: it is compared with the latest state. */
export function directWrites(definition: Definition, kind: DeliveryKind): Sql {
  const needsRow = ({ fields, number }: Satellite) =>
    sql`is_present and (not has_values or ${anyDiffers(fields, 'was_')}) as ${writes(number)}`;
  return sql`${kind === 'extract' ? trackingDiffers('was_') : sql`true`} as ${writes(TRACKING)} ${commaThen(satellitesOf(definition).map(needsRow))}`;
}

/**
 * Marks the positions of an expanded timeline that need a row: where the values differ from the row stored there or,
 * if there is none, from what the rows before would fill in. Only the log remembers a whole extract's position.
 */
function compressed(definition: Definition, expanded: Sql, kind: DeliveryKind): Sql {
  const satellites = satellitesOf(definition);
  const ordered = inOrder([sql`hash_key`]);
  // An absent key's values are not stored, unless a corrected statement has left its row behind.
  const fillsIn = ({ number }: Satellite) => sql`(is_present or ${hasRow(number)})`;
  const previousValues = satellites.flatMap((satellite) => {
    const among = inOrder([sql`hash_key`, sql`(${fillsIn(satellite)} or is_last)`]);
    return [
      sql`lag(true) over (${among}) is null as is_first_${satellite.number}`,
      ...aliased(satellite.fields, (field) => sql`lag(${slot(field)}) over (${among})`, 'previous_'),
    ];
  });
  const needsRow = ({ fields, number }: Satellite) => sql`
    is_present and case when ${hasRow(number)} then ${anyDiffers(fields, 'stored_')}
      else is_incoming and is_first_${number} or ${anyDiffers(fields, 'previous_')} end as ${writes(number)}`;
  const values = satellites.flatMap((satellite) =>
    aliased(
      satellite.fields,
      (field) => sql`case when ${fillsIn(satellite)} then ${slot(field)} else ${slot(field, 'previous_')} end`,
    ),
  );
  const replaces = sql`(${hasRow(TRACKING)} or at_extract)`;
  const before = (name: string) =>
    sql`case when ${replaces} then ${raw(`stored_${name}`)} else ${raw(`previous_${name}`)} end`;
  const saysOtherwise = sql`(${trackingDiffers('stored_')} or is_present and ${anyDiffers(fieldsOf(satellites), 'stored_')})`;
  const hasAnyRow = anyOf(partsOf(satellites).map(hasRow));
  return sql`
    select hash_key, inscription_time, source_sequence, is_incoming, is_last, is_present, source_time ${commaThen(values)},
      has_stored_values or presences > 0 as has_values,
      case when ${hasRow(TRACKING)} then ${trackingDiffers('stored_')}
        else ${trackingDiffers('previous_')} or is_incoming and ${boolean(kind !== 'extract')} end as ${writes(TRACKING)}
      ${commaThen(satellites.map(needsRow))},
      ${before('present')} as was_present, ${before('time')} as was_time
      ${commaThen(aliased(valuesOf(definition), (column) => before(column.slot), 'was_'))},
      is_incoming and not ${replaces} and (precedes_stored or coalesce(inscription_time < last_stored, false)) as is_late,
      is_incoming and ${replaces} and ${saysOtherwise} as is_correction,
      follows_incoming and at_extract and not is_incoming and not ${hasAnyRow} and ${isChange(definition, 'previous_')} as overrules
    from (
      select *, coalesce(lag(is_present) over (${ordered}), false) as previous_present,
        lag(source_time) over (${ordered}) as previous_time,
        coalesce(lag(is_incoming) over (${ordered}), false) as follows_incoming,
        not coalesce(lead(is_incoming) over (${ordered}), true) as precedes_stored,
        max(case when not is_incoming or ${replaces} then inscription_time end) over (partition by hash_key) as last_stored,
        count(case when is_present then 1 end) over (partition by hash_key) as presences
        ${commaThen(previousValues)}
      from (${expanded}) as expanded
    ) as neighbours`;
}

/** A compressed timeline with each statement's stretch of time, less the neighbours' values that finding it took. */
export function heldAndCompressed(definition: Definition, expanded: Sql, kind: DeliveryKind): Sql {
  const satellites = satellitesOf(definition);
  return sql`
    select hash_key, inscription_time, source_sequence, is_incoming, is_last, is_present, source_time, has_values,
      was_present, was_time, is_late, is_correction, overrules, held_from, held_to, latest_time, latest_start
      ${commaThen(partsOf(satellites).map(writes))}
      ${commaThen([...slots(fieldsOf(satellites)), ...slots(valuesOf(definition), 'was_')])}
    from (${held(shapeOf(definition), compressed(definition, expanded, kind))}) as statements`;
}
