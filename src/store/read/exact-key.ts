import type { Definition } from '../../model/definition.ts';
import { hasKey, type KeyValue, partsOf } from '../../queries/keys.ts';
import type { Workspace } from '../../sql/engine.ts';
import { list, raw, sql, step } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { keysTouched } from '../../vault/rules/key-lookup.ts';

/**
 * Makes a key name only one history. In a list of parts, an empty text stands for itself if the table has ever had such a
 * key, and otherwise for null. The key comes back with its parts named, in which form an empty text is only itself.
 */
export async function exactKey<Key extends KeyValue | undefined>(
  workspace: Workspace,
  definition: Definition,
  key: Key,
): Promise<Key | KeyValue> {
  if (!Array.isArray(key) || !key.includes('')) return key;
  const parts = partsOf(definition, key);
  const empty = parts.flatMap(([{ slot }, part]) => (part === '' ? [slot] : []));
  const [found] = await allRows(
    workspace,
    sql`select ${list(empty.map(raw))} from ${step('all_keys', keysTouched(definition, sql`true`))} as all_keys
    where ${hasKey(definition, key)} order by ${list(empty.map((slot) => raw(`${slot} nulls last`)))} limit 1`,
  );
  if (!found) return key;
  return Object.fromEntries(parts.map(([{ name, slot }, part]) => [name, found[slot] === null ? null : part]));
}
