import { keyOf, valuesOf } from '../../../model/definition.ts';
import type { Instant } from '../../../model/time.ts';
import { counted } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { differs, instant, nullOf } from '../../../sql/expressions.ts';
import { anyOf, list, sql, step } from '../../../sql/fragment.ts';
import { sameKey } from '../../../sql/patch.ts';
import { allRows } from '../../../sql/results.ts';
import { onePer } from '../../../sql/windows.ts';
import { keyInWords } from '../../load/duplicates.ts';
import type { VaultReader } from '../../rules/reader.ts';
import { keySlots, slot, slotColumns } from '../../schema/satellites.ts';
import type { ImportedChanges } from './index.ts';

/**
 * Says how an import would change which keys exist today, or their values, if it would. That happens where its last
 * statement about a key differs from the key's latest state, and no stored statement comes after it. Every extract is a
 * statement about every key.
 *
 *   stored                     imported             today
 *   extracts on days 1 and 5   b from day 2 to 4    unchanged: the extract of day 5 comes after the end
 *   extracts on days 1 and 5   b from day 2 to 5    removed: the end replaces what the extract of day 5 said
 */
export async function changeOfCurrentState(
  workspace: Workspace,
  vault: VaultReader,
  { statements, changes }: ImportedChanges,
  newestExtract: Instant | undefined,
): Promise<string | undefined> {
  const { definition } = vault;
  const newest = onePer('newest_imported', statements, sql`partition by hash_key order by moment desc`);
  const last = step(
    'last_imported',
    sql`select * from ${newest} where ${newestExtract ? sql`moment >= ${instant(newestExtract)}` : sql`true`}`,
  );
  const valuesDiffer = anyOf(
    valuesOf(definition).map((column) => {
      const imported = changes.values.has(column.name) ? slot(column, 'imported.') : nullOf(column.type);
      return differs(imported, slot(column, 'latest.'));
    }),
  );
  const changed = step(
    'changed_keys',
    sql`select ${list(keySlots(definition, 'imported.'))}, imported.is_present, coalesce(latest.is_present, false) as was_present
    from ${last} as imported
    left join ${vault.latest()} as latest on ${sameKey(slotColumns(keyOf(definition)), sql`imported`, sql`latest`)}
    where coalesce(imported.moment >= latest.latest_instant, true)
      and (imported.is_present <> coalesce(latest.is_present, false) or (imported.is_present and ${valuesDiffer}))`,
  );
  const [first] = await allRows(
    workspace,
    sql`select *, count(*) over () as total from ${changed} order by ${list(keySlots(definition))} limit 1`,
  );
  if (!first) return undefined;
  const fate =
    first.is_present !== 'true' ? 'be removed' : first.was_present === 'true' ? 'get other values' : 'be added';
  return `${counted(Number(first.total), 'key')} (${keyInWords(definition, first)} would ${fate})`;
}
