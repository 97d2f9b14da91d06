import { RirekiError, required } from '../model/errors.ts';
import { SNAPSHOT_PREFIX } from '../model/resync.ts';
import { beforeExpansion, withoutPasswords } from '../model/secrets.ts';
import { type Instant, instantOf } from '../model/time.ts';
import { quoted } from '../model/words.ts';
import type { Workspace } from '../sql/engine.ts';
import { clock } from '../sql/expressions.ts';
import { type Sql, sql } from '../sql/fragment.ts';
import { oneRow } from '../sql/results.ts';
import type { SourceEngine, SourceWorkspace } from '../sql/source.ts';
import { bare } from '../sql/text/users-sql.ts';
import { SEQUENCE } from './cdc/events/target.ts';
import type { ColumnRequest, Delivery, Input, Reading, SourceVersion } from './delivery.ts';
import { copied, landed, type TableRelation } from './tables/copies.ts';
import { withSizedNumbers } from './tables/numbers.ts';
import { typedDelivery } from './typing/index.ts';

export interface TableSource {
  table?: string;
  query?: string;
  /** `import` sets this, to get the table's past rows too if its database keeps them. */
  systemVersions?: { validFrom?: string };
  /** The time of a snapshot that it shares with other tables. */
  snapshotTime?: Instant;
  /** A condition that leaves rows out where they are, before any is read. */
  filter?(relation: TableRelation<SourceWorkspace>, reading: Reading): Promise<Sql | undefined>;
}

const LONGEST_NAME = 200;

/** The source's name in messages and the log: as the user wrote it, on one line, and without passwords. */
function nameOf({ table, query = '' }: TableSource): string {
  if (table !== undefined) return `table:${withoutPasswords(beforeExpansion(table))}`;
  const characters = [...withoutPasswords(beforeExpansion(query).trim().replace(/\s+/g, ' '))];
  return `query:${characters.slice(0, LONGEST_NAME).join('')}${characters.length > LONGEST_NAME ? '…' : ''}`;
}

/** A user's rows where they are, with their own columns. */
export async function residentRelation<Home extends SourceWorkspace>(
  home: Home,
  name: string,
  rows: Sql,
): Promise<TableRelation<Home>> {
  const columns = await home.describe(rows);
  const repeated = columns.find((column, at) => columns.findIndex((other) => other.name === column.name) < at);
  if (!repeated) return { name, home, rows, columns };
  throw new RirekiError('bad_input', `${name} has two columns named ${quoted(repeated.name)}. Rename one with "as".`);
}

/** A query of the source's rows. */
export async function rowsOf(home: SourceWorkspace, { table, query = '', systemVersions }: TableSource): Promise<Sql> {
  return table === undefined ? bare(query) : sql`select * from ${await home.foreignTable(table, systemVersions)}`;
}

export async function tableRelation<Home extends SourceWorkspace>(
  home: Home,
  source: TableSource,
): Promise<TableRelation<Home>> {
  return residentRelation(home, nameOf(source), await rowsOf(home, source));
}

function takesStream({ settings }: Reading): boolean {
  return 'sequence' in settings && settings.sequence === SEQUENCE;
}

async function snapshotTimeOf(home: SourceWorkspace): Promise<Instant> {
  return home.snapshotTime?.() ?? instantOf(String((await oneRow(home, sql`select ${clock} as read_at`)).read_at));
}

/** One state of a table, in an engine without snapshots. If that cannot keep it, there are no `rows`. */
interface Pin {
  home: Workspace;
  rows?: Sql;
  time?: Instant;
}

async function relationIn<Home extends SourceWorkspace>(home: Home, source: TableSource, reading: Reading, pin?: Pin) {
  const relation = await residentRelation(home, nameOf(source), pin?.rows ?? (await rowsOf(home, source)));
  const whole = { ...relation, snapshotTime: pin?.time ?? source.snapshotTime ?? (await snapshotTimeOf(home)) };
  const condition = await source.filter?.(whole, reading);
  return condition ? { ...whole, rows: sql`select * from (${whole.rows}) as whole where ${condition}` } : whole;
}

/** Puts off reading until it is known which columns are wanted, so that the others stay where they are. */
function deliveryOf(
  relation: TableRelation<SourceWorkspace>,
  home: Workspace,
  reading: Reading,
  read: (requests: ColumnRequest[]) => Promise<TableRelation>,
): Delivery {
  return {
    ...typedDelivery({ ...relation, home }, reading),
    select: async (requests) =>
      typedDelivery(await withSizedNumbers(await read(requests), requests), reading).select(requests),
  };
}

/** Keeps a copy for as long as it has the columns that are asked for. */
function once(copy: (headers: number[]) => Promise<TableRelation>) {
  let last: { headers: number[]; relation: TableRelation } | undefined;
  return async (requests: ColumnRequest[]) => {
    const headers = [...new Set([...(last?.headers ?? []), ...requests.map(({ header }) => header)])];
    if (headers.length !== last?.headers.length) last = { headers, relation: await copy(headers) };
    return required(last, 'a copy').relation;
  };
}

/**
 * A table or query. Without an `engine` it is in the target database, and is read in place. With one, its rows land in
 * the embedded engine, read by one statement in one snapshot.
 */
export function tableInput(source: TableSource, engine?: Pick<SourceEngine, 'workspace'>): Input {
  const name = nameOf(source);
  let foreign: SourceWorkspace | undefined;
  let snapshot: string | undefined;
  let pinned: Pin | undefined;

  async function pin(home: Workspace): Promise<SourceVersion | undefined> {
    if (engine || !home.pinnedTable) return undefined;
    pinned = { home };
    if (source.table === undefined) return undefined;
    const time = await snapshotTimeOf(home);
    const { rows, version } = (await home.pinnedTable(source.table, time)) ?? {};
    pinned = { home, rows, time };
    return version === undefined ? undefined : { version, time };
  }

  async function open(reading: Reading): Promise<Delivery> {
    const delivery = await (engine ? fromElsewhere(reading, engine) : inPlace(reading));
    // `follow` must know which of the log's transactions a re-sync lacks, or the re-sync would overrule them.
    snapshot = takesStream(reading) ? await (foreign ?? reading.target).snapshotContents?.() : undefined;
    return delivery;
  }

  async function inPlace(reading: Reading): Promise<Delivery> {
    const own = pinned?.home === reading.target ? pinned : undefined;
    const relation = await relationIn(reading.target, source, reading, own);
    // A load reads its rows several times, and a query may be costly, or answer differently each time.
    const isSteady = own ? relation.rows === own.rows : source.table !== undefined && reading.hasSnapshots;
    const needsCopy = !isSteady && (own !== undefined || 'commit' in reading.target);
    const read = needsCopy ? once(async (headers) => copied(relation, headers)) : async () => relation;
    return deliveryOf(relation, reading.target, reading, read);
  }

  async function fromElsewhere(reading: Reading, from: Pick<SourceEngine, 'workspace'>): Promise<Delivery> {
    await foreign?.close();
    foreign = await from.workspace({ isResync: takesStream(reading) });
    const relation = await relationIn(foreign, source, reading);
    const scratch = await reading.scratch();
    return deliveryOf(
      relation,
      scratch,
      reading,
      once((headers) => landed(relation, headers, scratch)),
    );
  }

  return {
    name,
    kind: 'table',
    pin,
    open,
    position: () => snapshot && SNAPSHOT_PREFIX + snapshot,
    filtered: engine
      ? undefined
      : (condition) => ({
          ...tableInput({ ...source, filter: async ({ columns }) => condition(columns) }),
          pin: undefined,
        }),
    dispose: async () => foreign?.close(),
  };
}
