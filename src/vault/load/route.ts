/**
 * Chooses one of two paths for each key of a load. A key is appended if its statements are newer than all that is
 * stored about it. Any other key is replayed, which is always right, but reads the key's past from the vault.
 *
 * Several changes of one key can be appended together if they form a chain: each starts at its own instant, and so
 * holds until the next. That is what a stream's batch usually looks like.
 */
import { carriedOf, type Definition } from '../../model/definition.ts';
import { countIf, differs, instant, micros, nullOf } from '../../sql/expressions.ts';
import { allOf, commaThen, named, type Sql, sql, step } from '../../sql/fragment.ts';
import { inOrder, throughout } from '../../sql/windows.ts';
import type { LogHead } from '../log/head.ts';
import { holdsPlaceholder } from '../rules/placeholders.ts';
import type { VaultReader } from '../rules/reader.ts';
import { historyTime } from '../rules/versions.ts';
import { aliased, fieldsOf, satellitesOf, slot } from '../schema/satellites.ts';
import type { Delivered } from './stage.ts';

/** Only changes that have their own times can form chains. */
export function mayChain({ kind, asOf }: Delivered): boolean {
  return kind === 'changes' && !asOf;
}

const ordered = inOrder([sql`hash_key`]);
// This window has the same order as the others, so that they all share one sort.
const ofKey = sql`over (${ordered} ${throughout})`;

function isChain(definition: Definition): Sql {
  const offset = sql`${micros(historyTime(definition, sql`inscription_time`))} - ${micros(sql`inscription_time`)}`;
  const followsClocks = definition.timeType === 'timestamp' && definition.timezone !== 'UTC';
  return allOf([
    // The values that a removed key last had must be those of the statement just before the last.
    sql`(last_value(is_present) ${ofKey} or ${countIf(sql`not is_present`)} ${ofKey} = 1)`,
    // When the clocks go back, a later instant may have an earlier zone-less start.
    ...(followsClocks ? [sql`min(${offset}) ${ofKey} = max(${offset}) ${ofKey}`] : []),
  ]);
}

/** The columns that describe a key's incoming statements together. An extract has one statement for each key. */
export function perKeyColumns(definition: Definition, delivered: Delivered): Record<string, Sql> {
  const holds = holdsPlaceholder(definition);
  if (delivered.kind !== 'changes') {
    return {
      is_first: sql`true`,
      key_rows: sql`1`,
      next_instant: nullOf('timestamp'),
      first_instant: sql`inscription_time`,
      first_start: nullOf(definition.timeType),
      ...(holds && { holds_placeholder: holds }),
    };
  }
  const next = (column: Sql) => sql`lead(${column}) over (${ordered})`;
  const isAsNext = (column: Sql) => sql`not ${differs(column, next(column))}`;
  return {
    is_first: sql`row_number() over (${ordered}) = 1`,
    key_rows: sql`count(*) ${ofKey}`,
    next_instant: next(sql`inscription_time`),
    first_instant: sql`min(inscription_time) ${ofKey}`,
    first_start: sql`min(${historyTime(definition, sql`inscription_time`)}) ${ofKey}`,
    shares_position: sql`${isAsNext(sql`inscription_time`)} and ${isAsNext(sql`source_sequence`)}`,
    ...(mayChain(delivered) && { is_chain: isChain(definition) }),
    ...(holds && { holds_placeholder: sql`${countIf(holds)} ${ofKey} > 0` }),
  };
}

/** A step that adds those columns. Where chains may form, it also adds the statement before, as `previous_c0`, … */
export function withPerKeyColumns(definition: Definition, delivered: Delivered, hashed: Sql): Sql {
  const previous = (column: Sql) => sql`lag(${column}) over (${ordered})`;
  const predecessor = [
    named({ previous_present: previous(sql`is_present`), previous_time: previous(sql`source_time`) }),
    ...aliased(fieldsOf(satellitesOf(definition)), (field) => previous(slot(field)), 'previous_'),
  ];
  return step(
    'per_key',
    sql`select *, ${named(perKeyColumns(definition, delivered))} ${commaThen(mayChain(delivered) ? predecessor : [])}
    from ${hashed}`,
  );
}

/** The statements with `amended_until`, the end of their key's last amendment, if the table has ever had any. */
export function withAmendedUntil(stored: VaultReader, statements: Sql): Sql {
  const amendments = stored.amendments(stored.standingFor(undefined));
  if (!amendments) return statements;
  const ends = step(
    'amendment_ends',
    sql`select hash_key as amended_key, max(${historyTime(stored.definition, sql`amended_to`)}) as amended_until
    from ${amendments} group by hash_key`,
  );
  return step(
    'with_amendment_ends',
    sql`select statements.*, amended_until from ${statements} as statements left join ${ends} as ends on amended_key = hash_key`,
  );
}

/** Whether a key's statements can change its versions where an amendment lies over them. */
export function reachesAmendment(definition: Definition): Sql {
  if (definition.amendedColumns === undefined) return sql`false`;
  // Carried values reach back across any amendment.
  if (carriedOf(definition).length) return sql`(amended_until is not null)`;
  return sql`coalesce(case when key_rows > 1 then first_start else starts_at end <= amended_until, false)`;
}

/** Whether a statement's key can be appended. All the statements of a key give the same answer. */
export function isAppendable(stored: VaultReader, delivered: Delivered, { newestExtract }: LogHead): Sql {
  const { definition } = stored;
  const after = (time: Sql, stored: Sql) => sql`(${stored} is null or ${time} > ${stored})`;
  const isNewest = allOf([
    after(sql`first_instant`, sql`latest_instant`),
    ...(newestExtract ? [sql`first_instant > ${instant(newestExtract)}`] : []),
    // Only the vault knows what a placeholder stands for.
    ...(holdsPlaceholder(definition) ? [sql`not (holds_placeholder or held_placeholder)`] : []),
  ]);
  const chainStartsLater = allOf([
    mayChain(delivered) ? sql`is_chain` : sql`false`,
    after(sql`first_start`, sql`latest_start`),
    after(sql`first_start`, historyTime(definition, sql`latest_instant`)),
  ]);
  const startsLater = sql`(starts_at is null or ${after(sql`starts_at`, sql`latest_start`)})`;
  // append-amended.ts starts from the stored versions, so they must be laid out as the new ones will be.
  const canAmend = !carriedOf(definition).length && stored.hasSameHistoryLayout;
  const amendmentsAllow = canAmend ? sql`true` : sql`not ${reachesAmendment(definition)}`;
  return sql`coalesce(${isNewest} and ${amendmentsAllow} and case when key_rows > 1 then ${chainStartsLater} else ${startsLater} end, false)`;
}
