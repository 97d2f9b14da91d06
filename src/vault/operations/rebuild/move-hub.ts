/** Moves a table to another hub. Hash keys are the same in every hub, so only the hubs' own rows move. */
import { type Definition, type HubDefinition, keyOf } from '../../../model/definition.ts';
import { RirekiError, required } from '../../../model/errors.ts';
import { counted } from '../../../model/words.ts';
import type { Workspace } from '../../../sql/engine.ts';
import { converted } from '../../../sql/expressions.ts';
import { identifier, list, sql, step, table, text } from '../../../sql/fragment.ts';
import { countRows } from '../../../sql/results.ts';
import type { SchemaChange } from '../../../sql/schema.ts';
import { insertion } from '../../../sql/writes.ts';
import type { Work } from '../../commit/resumable.ts';
import type { Catalog } from '../../log/catalog.ts';
import { keysTouched } from '../../rules/key-lookup.ts';
import { keyParts } from '../../schema/hash.ts';
import { hubRows, storedHub, tablesReferringTo } from '../../schema/hubs.ts';
import { slot } from '../../schema/satellites.ts';
import { hubOf, hubSpec } from '../../schema/tables.ts';
import { ERASED, erasedFrom, hubKeyParts, isErased } from '../erase/digests.ts';

interface Move {
  previous: Definition;
  next: Definition;
}

const keysOf = (definition: Definition) => step('keys_of_table', keysTouched(definition, sql`true`));

/** Gives the hub that a table moves to the erasures of the hub that it leaves. */
export function inheritingErasures(hub: HubDefinition, left: HubDefinition): HubDefinition {
  const own = hub.erasures ?? [];
  const inherited = (left.erasures ?? []).filter(({ salt }) => own.every((other) => other.salt !== salt));
  return inherited.length ? { ...hub, erasures: [...own, ...inherited] } : hub;
}

export async function checkHubMove(workspace: Workspace, catalog: Catalog, { previous, next }: Move): Promise<void> {
  if (previous.hub === next.hub) return;
  const refuse = (reason: string) => {
    throw new RirekiError('definition', `${previous.name} cannot move to the hub ${next.hub}: ${reason}`);
  };
  const referrer = tablesReferringTo(catalog, previous.hub).find(
    ({ name, links }) => name !== previous.name && links.some((link) => link.table === previous.name),
  );
  if (referrer) refuse(`${referrer.name} refers to it. Rebuild ${referrer.name} without that reference first.`);
  const [from, to] = [storedHub(catalog, previous), catalog.hub(next.hub)];
  if (!to || !(from.erasures || to.erasures)) return;
  // A key that one hub has erased must not come back through the other.
  const { ours = 0, theirs = 0 } = await countRows(workspace, [
    ['ours', sql`select * from ${keysOf(previous)} as own where ${isErased(to, keyParts(previous))}`],
    ['theirs', hubRows(to, isErased(from, hubKeyParts(to)))],
  ]);
  if (ours + theirs)
    refuse(`one of the two hubs holds ${counted(ours + theirs, 'key')} that the other has erased. Erase from both.`);
}

/** Copies the table's keys to its new hub. If the old hub is gone, an earlier attempt has already done so. */
export async function movingKeys(workspace: Workspace, { previous, next }: Move): Promise<SchemaChange[]> {
  const [from, to] = [hubSpec(hubOf(previous)).name, hubSpec(hubOf(next))];
  if (from === to.name || !(await workspace.columnsOf([from])).size) return [];
  const key = keyOf(previous).map((column, at) =>
    converted(slot(column, 'own.'), column.type, required(next.hubKey[at], "the hub's key").type, 'UTC'),
  );
  const rows = sql`
    select ${list(to.columns.map(({ name }) => identifier(name)))} from ${table(to.name)}
    union all select own.hash_key, ${list(key)}, had.load_time, had.record_source
    from ${keysOf(previous)} as own join ${table(from)} as had on had.hash_key = own.hash_key
    where not exists (select 1 from ${table(to.name)} as hub where hub.hash_key = own.hash_key)`;
  return [{ kind: 'rewrite table', table: to, rows }];
}

export function carryingErasures(catalog: Catalog, { previous, next }: Move): Work {
  if (previous.hub === next.hub || !storedHub(catalog, previous).erasures) return {};
  const rows = sql`
    select ${text(next.hub)}, digest, load_time from ${table(ERASED.name)}
    where hub = ${text(previous.hub)} and digest not in (${erasedFrom(next.hub)})`;
  return { writes: [insertion(ERASED, rows)] };
}
