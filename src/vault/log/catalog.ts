import { isDeepStrictEqual } from 'node:util';
import type { Definition, HubDefinition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { Instant } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import type { Turn, Workspace } from '../../sql/engine.ts';
import { clock, instant, literal } from '../../sql/expressions.ts';
import { labelled, sql, step, table, text, unionAll } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import type { TableSpec } from '../../sql/schema.ts';
import { insertion, type Write } from '../../sql/writes.ts';
import { pitViewName } from '../pit/layout.ts';
import { ownNames } from '../schema/owned.ts';
import { physicalName } from '../schema/satellites.ts';
import { hubSpec } from '../schema/tables.ts';

/** The storage format that this release writes. It reads every older one; see `migrations.ts`. */
export const FORMAT_VERSION = 2;

export const TABLES: TableSpec = {
  name: 'rireki_tables',
  columns: [
    { name: 'kind', type: 'text' },
    { name: 'name', type: 'text' },
    { name: 'revision', type: 'integer' },
    { name: 'format_version', type: 'integer' },
    { name: 'saved_at', type: 'timestamp' },
    { name: 'definition', type: 'text' },
  ],
};

/**
 * An `output` is a table that `--into` made. A `change` is a table's next definition, and an `overhaul` a drop or a
 * rebuild, while it is being applied. The `format` entry records the last migration.
 */
export type EntryKind = 'table' | 'hub' | 'pit' | 'output' | 'change' | 'overhaul' | 'format';

export interface Entry<Body = unknown> {
  kind: EntryKind;
  name: string;
  /** A null body removes the entry. */
  body: Body | null;
}

type Revision = Entry & { revision: number };

/** The newest revision of every entry in `rireki_tables`. It never changes: `with` gives a new catalog. */
export class Catalog {
  /** False until the first write to this database. */
  readonly exists: boolean;
  /** The storage format: the highest that any entry was saved in. */
  readonly format: number;
  private readonly revisions: Revision[];

  constructor(revisions: Revision[], exists: boolean, format = FORMAT_VERSION) {
    this.format = format;
    this.revisions = revisions;
    this.exists = exists;
  }

  entries<Body = unknown>(kind: EntryKind): { name: string; body: Body }[] {
    return this.revisions
      .filter((entry) => entry.kind === kind && entry.body !== null)
      .map(({ name, body }) => ({ name, body: body as Body }))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  private bodyOf<Body>(kind: EntryKind, name: string): Body | undefined {
    return (this.revisions.find((entry) => entry.kind === kind && entry.name === name)?.body ?? undefined) as Body;
  }

  private completed(body: Definition): Definition {
    return {
      ...body,
      hubKey: this.hub(body.hub)?.key ?? body.hubKey,
      ...(this.format < FORMAT_VERSION && { olderFormat: this.format }),
    };
  }

  get tables(): Definition[] {
    return this.entries<Definition>('table').map(({ body }) => this.completed(body));
  }

  find(name: string): Definition | undefined {
    const body = this.bodyOf<Definition>('table', name);
    return body && this.completed(body);
  }

  table(name: string): Definition {
    const found = this.find(name);
    if (found) return found;
    const names = this.tables.map((definition) => definition.name);
    const remedy = names.length ? `There are: ${names.join(', ')}.` : 'Nothing has been loaded into this database.';
    throw new RirekiError('not_found', `There is no table ${quoted(name)}. ${remedy}`);
  }

  hub(name: string): HubDefinition | undefined {
    return this.bodyOf<HubDefinition>('hub', name.toLowerCase());
  }

  /**
   * Says in words what one of our tables or views belongs to, such as "the hub bids". Tables made by `--into` have no
   * owner.
   */
  ownerOf(physical: string): string | undefined {
    const name = physical.toLowerCase();
    if (name.startsWith('rireki_')) return 'Rireki itself';
    const hub = this.entries<HubDefinition>('hub').find(({ body }) => hubSpec(body).name === name);
    const pit = this.entries('pit').find((entry) =>
      [physicalName('pit', entry.name), pitViewName(entry)].includes(name),
    );
    const owner = this.tables.find((definition) => ownNames(definition).includes(name));
    return owner ? `the table ${owner.name}` : hub ? `the hub ${hub.name}` : pit && `the PIT ${pit.name}`;
  }

  owns(physical: string): boolean {
    return this.ownerOf(physical) !== undefined;
  }

  /** How many times an entry has been saved. */
  revisionOf(kind: EntryKind, name: string): number {
    return this.revisions.find((entry) => entry.kind === kind && entry.name === name)?.revision ?? 0;
  }

  /** The write that saves these entries as new revisions. */
  saving(entries: Entry[], format = this.format): Write {
    const rows = entries.map(({ kind, name, body }) => {
      const definition = literal(body === null ? null : JSON.stringify(body), 'text');
      return sql`select ${text(kind)}, ${text(name)}, ${this.revisionOf(kind, name) + 1}, ${format}, ${clock}, ${definition}`;
    });
    return insertion(TABLES, unionAll(rows));
  }

  /** The catalog once `saving(entries)` has been committed. */
  with(entries: Entry[]): Catalog {
    const isKept = (old: Entry) => !entries.some(({ kind, name }) => kind === old.kind && name === old.name);
    const saved = entries.map((entry) => ({ ...entry, revision: this.revisionOf(entry.kind, entry.name) + 1 }));
    return new Catalog([...this.revisions.filter(isKept), ...saved], true, this.format);
  }
}

/** Whether two values would be the same once stored as JSON, which drops members that are undefined. */
export function isStoredAlike(a: unknown, b: unknown): boolean {
  const stored = (value: unknown) => JSON.parse(JSON.stringify(value ?? null));
  return isDeepStrictEqual(stored(a), stored(b));
}

/** Commits some entries, after any `vault` writes, and gives the catalog that results. */
export async function commitEntries(turn: Turn, catalog: Catalog, entries: Entry[], vault?: Write[]): Promise<Catalog> {
  await turn.commit({ vault, log: catalog.saving(entries) });
  return catalog.with(entries);
}

/**
 * Reads the catalog, and refuses a newer storage format. Pass `isThere` if it is known to exist, which saves a round
 * trip.
 */
export async function readCatalog(workspace: Workspace, { isThere = false } = {}): Promise<Catalog> {
  if (!isThere && !(await workspace.columnsOf([TABLES.name])).size) return new Catalog([], false);
  const all = sql`select *, max(revision) over (partition by kind, name) as newest from ${table(TABLES.name)}`;
  const newest = sql`
    select kind, name, revision, format_version, definition from ${step('revisions', all)} where revision = newest`;
  const rows = await allRows(workspace, labelled('read catalog', newest));
  const format = Math.max(...rows.map((row) => Number(row.format_version)));
  if (format > FORMAT_VERSION) {
    throw new RirekiError(
      'format',
      `This database is in storage format ${format}, from a newer release of Rireki; this one reads up to format ${FORMAT_VERSION}. Upgrade Rireki.`,
    );
  }
  const revisions = rows.map((row) => ({
    kind: row.kind as EntryKind,
    name: String(row.name),
    revision: Number(row.revision),
    body: JSON.parse(row.definition ?? 'null') as unknown,
  }));
  // An empty catalog counts as missing, because the first write may have stopped before it created the log.
  return revisions.length ? new Catalog(revisions, true, format) : new Catalog([], false);
}

/** A table's definition as it was before a load. A load saves its own definition after it has taken its load time. */
export async function definitionBefore(
  workspace: Workspace,
  { name, generation, olderFormat }: Definition,
  loadTime: Instant,
): Promise<Definition | undefined> {
  const [row] = await allRows(
    workspace,
    sql`select definition from ${table(TABLES.name)}
        where kind = 'table' and name = ${text(name)} and revision >= ${generation} and saved_at < ${instant(loadTime)}
        order by revision desc limit 1`,
  );
  return row?.definition ? { ...JSON.parse(row.definition), ...(olderFormat && { olderFormat }) } : undefined;
}
