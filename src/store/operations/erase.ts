import { type Definition, type HubDefinition, keyOf } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import type { RemovalSummary } from '../../model/results/operations.ts';
import { counted } from '../../model/words.ts';
import { hasKey, type KeyValue, keyCells } from '../../queries/keys.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { literal } from '../../sql/expressions.ts';
import { list, sql, table } from '../../sql/fragment.ts';
import { countRows } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { hubKeyParts, isErased } from '../../vault/operations/erase/digests.ts';
import { type Erasing, eraseKey, planErasure } from '../../vault/operations/erase/index.ts';
import { mentions, strikingOut, struckOut } from '../../vault/operations/erase/mentions.ts';
import type { KeyPart } from '../../vault/schema/hash.ts';
import { hubRows, storedHub, tablesReferringTo } from '../../vault/schema/hubs.ts';
import { aliased } from '../../vault/schema/satellites.ts';
import { hubSpec } from '../../vault/schema/tables.ts';
import { signed } from '../load/outcomes.ts';
import { writeTable } from '../locks.ts';
import type { EraseOptions } from '../options.ts';
import { exactKey } from '../read/exact-key.ts';
import type { Session } from '../session.ts';

/** Finds a key in the hub, which also has the keys of its other tables and of loads that were undone. */
function inHub(definition: Definition, hub: HubDefinition, key: KeyValue) {
  const parts = hubKeyParts(hub);
  const columns = keyOf(definition).map((column, at) => ({ ...column, type: required(hub.key[at], 'a key').type }));
  const slots = aliased(columns, (column) => required(parts[columns.indexOf(column)], 'a key').value);
  const where = sql`hash_key in (
    select hash_key from (select hash_key, ${list(slots)} from ${table(hubSpec(hub).name)} as hub) as keyed
    where ${hasKey({ ...definition, columns }, key)})`;
  return { where, rows: sql`(${hubRows(hub, where)}) as hub`, parts };
}

/** Tells the user where the key, or traces of it, may remain. */
function whatStays(catalog: Catalog, hub: HubDefinition, mentioned: number): string[] {
  const names = (tables: { name: string }[]) => tables.map(({ name }) => name).join(', ');
  const [referring, outputs] = [tablesReferringTo(catalog, hub.name), catalog.entries('output')];
  return [
    mentioned > 0 && `The key is struck out of ${counted(mentioned, 'source or note', 'sources and notes')}.`,
    referring.length > 0 && `Rows that refer to the key are kept, and still name it: see ${names(referring)}.`,
    outputs.length > 0 && `Tables that --into made are not changed, and may hold the key: ${names(outputs)}.`,
  ].filter((notice) => notice !== false);
}

/** Removes a key permanently. The key may be personal data, so no message repeats it. */
export async function erase(
  session: Session,
  name: string,
  givenKey: KeyValue,
  options: EraseOptions,
): Promise<RemovalSummary> {
  if (givenKey === undefined) throw new RirekiError('usage', 'Say which key to erase.');
  let words: string[] = [];
  let notices: string[] = [];

  async function attempt(workspace: Workspace, catalog: Catalog, turn?: Turn): Promise<RemovalSummary> {
    const definition = catalog.table(name);
    const hub = storedHub(catalog, definition);
    words = keyCells(definition, givenKey).flatMap((cell) => cell || []);
    const key = await exactKey(workspace, definition, givenKey);
    const cells = keyCells(definition, key);
    if (options.note !== undefined && mentions(options.note, words))
      throw new RirekiError('usage', 'The note names the key, and the log would keep it. Write another.');
    const found = inHub(definition, hub, key);
    const erasure = await planErasure(workspace, catalog, hub, found.where);
    const isStored = Object.keys(erasure.rows).length > 0;
    const given = {
      rows: sql`(select 1 as one) as given`,
      parts: cells.map((cell): KeyPart => ({ value: literal(cell, 'text'), type: 'text' })),
    };
    if (!isStored && hub.erasures) {
      const query = sql`select 1 as one from ${given.rows} where ${isErased(hub, given.parts)}`;
      notices = ['That key has been erased already.'];
      if ((await countRows(workspace, [['erased', query]])).erased) return { table: name, rows: {} };
    }
    if (!isStored && !options.force) {
      const remedy = 'Keys are exact: check its spelling. To keep it out of later loads all the same, use --force.';
      throw new RirekiError('not_found', `${name} has never held that key. ${remedy}`);
    }
    const erasing: Erasing = {
      key: isStored ? { rows: found.rows, parts: found.parts.slice(0, cells.length) } : given,
      alongside: await strikingOut(workspace, catalog, hub, words),
      signature: signed(options),
    };
    notices = whatStays(catalog, hub, erasing.alongside.length);
    if (turn) await eraseKey(turn, catalog, erasure, erasing);
    return { table: name, rows: erasure.rows };
  }

  try {
    const summary = await (options.dryRun
      ? session.read(attempt)
      : writeTable(session, name, {}, (turn, catalog) => attempt(turn, catalog, turn)));
    if (!options.dryRun) for (const notice of notices) session.notice(notice);
    return summary;
  } catch (error) {
    // The database's message may quote the statement, and so the key. The error's cause is left out for the same reason.
    if (!(error instanceof RirekiError)) throw error;
    throw new RirekiError(error.code, struckOut(error.message, words));
  }
}
