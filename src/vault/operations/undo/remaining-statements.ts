/**
 * Rule 8: what the remaining loads say, once some loads are taken back. Hiding those loads' rows is not enough, since
 * later loads were compressed against them. So each affected key's statements are read out in full, to be replayed.
 *
 *   day  stated by   value                       what remains
 *   1    load 1      a                           a
 *   2    load 2      b                           nothing: the position is void
 *   3    load 3      b (it stored no row)        b, which now needs a row
 *   4    loads 1, 2  x, corrected to y           x, as it was known just after load 1
 */

import { LAST_INSTANT } from '../../../model/time.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { instant, nullOf } from '../../../sql/expressions.ts';
import { commaThen, list, type Sql, sql, step, unionAll } from '../../../sql/fragment.ts';
import { loadSpans, spanStands, standingLoads } from '../../log/log.ts';
import { extractsCovering, hasScopeValue, nextExtracts } from '../../rules/coverage.ts';
import { hashKeysWritten, hubKeys } from '../../rules/key-lookup.ts';
import { packedFor, unpacked } from '../../rules/packs.ts';
import { EXTRACT, fullTimelines, positionsOf, rowsFrom, TRACKING, vaultRows } from '../../rules/positions.ts';
import type { VaultReader } from '../../rules/reader.ts';
import { isOfKeys } from '../../rules/reader.ts';
import { aliased, fieldsOf, keySlots, slot } from '../../schema/satellites.ts';

const position = sql`hash_key, inscription_time, source_sequence`;

/**
 * The keys that the undone loads wrote rows for. An undone extract may also have overruled another at its position
 * without writing a row, but then some load, standing or not, has a row there.
 */
export function affectedKeys(vault: VaultReader, isUndone: Sql): Sql {
  const { definition } = vault;
  const atUndoneExtract = sql`inscription_time in (select inscription_time from ${step('undone_extracts', vault.extracts(isUndone))})`;
  const nearby = step('rows_at_extracts', vaultRows(fullTimelines(definition), vault, atUndoneExtract));
  return hubKeys(definition, unionAll([hashKeysWritten(definition, isUndone), sql`select hash_key from ${nearby}`]));
}

/** Every position at which the keys have ever had a row, and the remaining extracts that come next after those. */
function positionsOfKeys(workspace: Workspace, vault: VaultReader, keys: Sql, allRows: Sql, isUndone: Sql): Sql {
  const withKeys = (name: string, positions: Sql) =>
    workspace.stage(
      name,
      sql`select distinct found.hash_key, inscription_time, source_sequence, ${list(keySlots(vault.definition, 'keyed.'))}
      from ${positions} as found join ${keys} as keyed on keyed.hash_key = found.hash_key`,
    );
  const stored = withKeys('stored_positions', allRows);
  const both = [stored, nextExtracts(vault, stored, sql`not ${isUndone}`)].map(
    (each) => sql`select ${position} from ${each}`,
  );
  return withKeys('positions', step('all_positions', unionAll(both)));
}

/** Each position once for each standing load that states something there, with that load's `load_time`. */
function claims(vault: VaultReader, positions: Sql, allRows: Sql): Sql[] {
  const { definition } = vault;
  const extracts = extractsCovering(vault, step('extracts', vault.extracts()), positions);
  return [
    sql`select positions.hash_key, positions.inscription_time, positions.source_sequence, extracts.load_time
    from ${positions} as positions join ${extracts} as extracts on extracts.inscription_time = positions.inscription_time
      and ${hasScopeValue(definition, 'positions.', sql`extracts.scope_value`)}
    where extracts.source_sequence is not distinct from positions.source_sequence`,
    // Storage format 1 wrote no tracking row where one already stood, so any row of such a load counts.
    sql`select ${position}, stored.load_time
    from ${allRows} as stored join ${step('standing_loads', standingLoads(definition))} as loads on loads.load_time = stored.load_time
    where delivery <> 'extract' and inscription_time between first_time and last_time
      and (origin = ${TRACKING} and row_kind is null or coverage is null)`,
  ];
}

/** Each position with whether it `is_void`, and the `moment` at which the vault held the statement that remains there. */
function decided(vault: VaultReader, positions: Sql, allRows: Sql, isUndone: Sql): Sql {
  const unclaimed = sql`select ${position}, ${nullOf('timestamp')} as load_time from ${positions}`;
  const all = step('claims', unionAll([unclaimed, ...claims(vault, positions, allRows)]));
  const judged = step('judged_claims', sql`select *, ${isUndone} as is_undone from ${all}`);
  const lastClaims = step(
    'last_claims',
    sql`select ${position}, max(case when not is_undone then load_time end) as last_kept, max(load_time) as last_of_all
    from ${judged} group by ${position}`,
  );
  return sql`
    select ${position}, last_kept is null as is_vacant,
      case when last_kept < last_of_all then last_kept else ${instant(LAST_INSTANT)} end as moment
    from ${lastClaims}`;
}

/**
 * A table or step with the statement that remains at each position of the `keys`, in the form that a replay takes.
 * `isUndone` is a condition on `load_time`.
 */
export function remainingStatements(workspace: Workspace, vault: VaultReader, keys: Sql, isUndone: Sql): Sql {
  const { definition } = vault;
  const spec = fullTimelines(packedFor(definition, workspace.dialect));
  const allRows = workspace.stage('all_rows', vaultRows(spec, vault, isOfKeys(keys)));
  const positions = positionsOfKeys(workspace, vault, keys, allRows, isUndone);
  const wanted = workspace.stage('decided', decided(vault, positions, allRows, isUndone));
  const rows = unionAll([
    sql`select stored.*, moment, false as is_vacant
    from ${allRows} as stored
    join ${step('load_spans', loadSpans(definition))} as spans on spans.load_time = stored.load_time
    join ${step('moments', sql`select distinct hash_key, moment from ${wanted}`)} as moments on moments.hash_key = stored.hash_key
    where ${spanStands(sql`moment`)}`,
    rowsFrom(spec, EXTRACT, wanted, [sql`moment, is_vacant`]),
  ]);
  const states = positionsOf({ ...spec, by: [sql`hash_key`, sql`moment`] }, step('rows_by_moment', rows));
  const remaining = workspace.stage(
    'remaining',
    sql`select ${position}, stored_present as is_present, stored_time as source_time,
      case when is_vacant then 'void' else 'repair' end as row_kind
      ${commaThen(aliased(fieldsOf(spec.satellites), (field) => slot(field, 'stored_')))}
    from ${states} where origin = ${EXTRACT}`,
  );
  return unpacked(remaining, fieldsOf(spec.satellites));
}
