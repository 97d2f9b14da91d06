/** `rireki status` says whether each table's history is being kept. docs/production.md has the rules. */
import { zoneOf } from '../../model/defining/define.ts';
import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { TableStatus } from '../../model/results/status.ts';
import type { TableSettings } from '../../model/settings.ts';
import { now, parseTime } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { VaultDenied } from '../../sql/placement.ts';
import type { Cells } from '../../sql/results.ts';
import type { Catalog } from '../../vault/log/catalog.ts';
import { INCIDENTS } from '../../vault/log/incidents.ts';
import { LOG } from '../../vault/log/log.ts';
import type { Time } from '../options.ts';
import type { Session } from '../session.ts';
import type { Lag } from '../stream/lag.ts';
import { CONTACTS } from './contacts.ts';
import { writeIncidents } from './incidents.ts';
import { judge, type TableFacts } from './judge.ts';
import { StatusQueries } from './queries.ts';
import { millisecondsOf, scheduleOf } from './schedule.ts';
import { expectsEachValue, type MissingValues, missingValues } from './scopes.ts';

export interface StatusOptions {
  /** Judges staleness as if it were this time. */
  at?: Time;
  /** First records that the tables' present refusals and gaps are known, so that they stop counting. It needs a `note`. */
  accept?: boolean;
  note?: string;
}

/** Returns the named tables, or all that are stored or in the config. */
function chosenTables(session: Session, catalog: Catalog, names: string[]): string[] {
  const stored = catalog.entries('table').map(({ name }) => name);
  const known = [...new Set([...stored, ...Object.keys(session.config.tables ?? {})])].sort();
  const unknown = names.find((name) => !known.includes(name));
  // With no table at all, the database or the config is probably the wrong one, and that must not pass for healthy.
  if (!known.length) {
    throw new RirekiError('not_found', 'This database has no table, and no config names one. Check --db and --config.');
  }
  if (unknown === undefined) return names.length ? [...new Set(names)] : known;
  throw new RirekiError('not_found', `There is no table ${quoted(unknown)}. There are: ${known.join(', ')}.`);
}

function byTable(rows: Cells[]): (name: string) => Cells[] {
  const groups = new Map<unknown, Cells[]>();
  for (const row of rows) {
    if (!groups.has(row.table_name)) groups.set(row.table_name, []);
    groups.get(row.table_name)?.push(row);
  }
  return (name) => groups.get(name) ?? [];
}

/** Only extracts are expected at regular as-ofs. Changes that carry their own times have none. */
function hasAsOfs({ delivery, time, source = {} }: TableSettings): boolean {
  return !('kafka' in source || 'replication' in source || (delivery === 'changes' && time !== undefined));
}

async function readFacts(session: Session, workspace: Workspace, catalog: Catalog, names: string[]) {
  const stored = new Map<string, Definition>(catalog.tables.map((definition) => [definition.name, definition]));
  const schedules = new Map<string, TableFacts['schedule']>();
  const tables = chosenTables(session, catalog, names).map((name) => {
    const [definition, configured] = [stored.get(name), session.configured(name)];
    const expect = configured.expect ?? definition?.settings.expect;
    const zone = definition?.timezone ?? zoneOf(configured);
    // Tables with one `expect` share a schedule, which remembers the cron times that it has worked out.
    const key = JSON.stringify([expect, zone]);
    if (!schedules.has(key)) schedules.set(key, scheduleOf(name, expect, zone));
    const canHaveGaps = hasAsOfs({ ...definition?.settings, source: configured.source });
    const checksScope = canHaveGaps && definition !== undefined && expectsEachValue(definition, expect?.covers);
    return { name, zone, definition, schedule: schedules.get(key), canHaveGaps, checksScope };
  });

  const existing = await workspace.columnsOf([LOG.name, INCIDENTS.name, CONTACTS.name]);
  const definitions = tables.flatMap(({ definition }) => definition ?? []);
  const queries = new StatusQueries(workspace, definitions, new Set(existing.keys()), catalog.format);
  const regular = new Map(
    tables.flatMap(({ name, schedule, canHaveGaps }) => (schedule && canHaveGaps ? [[name, schedule]] : [])),
  );
  const summaries = await queries.summaries();
  const hasUndone = summaries.some((summary) => Number(summary.undone_since) > 0);
  const found = {
    summaries: byTable(summaries),
    contacts: byTable(existing.has(CONTACTS.name) ? await queries.contacts() : []),
    incidents: byTable(existing.has(INCIDENTS.name) ? await queries.openIncidents() : []),
    longIntervals: byTable(regular.size ? await queries.longIntervals(regular) : []),
    undone: byTable(hasUndone ? await queries.undoneSinceAcceptance() : []),
  };
  return tables.map(
    ({ name, ...table }): TableFacts => ({
      name,
      ...table,
      summary: found.summaries(name)[0] ?? {},
      lastContact: found.contacts(name)[0]?.contacted_at ?? null,
      incidents: found.incidents(name),
      longIntervals: found.longIntervals(name),
      undoneSinceAcceptance: found.undone(name),
    }),
  );
}

/** Scope values are parts of keys, and are kept in the vault. A role that may not read it gets the rest, and a notice. */
async function missingScopeValues(
  session: Session,
  facts: TableFacts[],
  open?: Workspace,
): Promise<Map<string, MissingValues[]>> {
  const missing = new Map<string, MissingValues[]>();
  const scoped = facts.filter(({ checksScope, schedule }) => checksScope && schedule);
  if (!scoped.length) return missing;
  async function readFrom(workspace: Workspace): Promise<void> {
    for (const { name, definition, schedule } of scoped)
      if (definition && schedule) missing.set(name, await missingValues(workspace, definition, schedule));
  }
  try {
    await (open ? readFrom(open) : session.read(readFrom));
  } catch (error) {
    if (!(error instanceof VaultDenied)) throw error;
    const names = scoped.map(({ name }) => name).join(', ');
    session.notice(`${names}: missing scope values were not looked for. ${error.message}`);
  }
  return missing;
}

/**
 * Asks each source how far behind its tables are. No table's state depends on that, so a source that cannot be reached,
 * as from a host without its password, only gets a notice.
 */
async function replicationLags(session: Session, names: string[]): Promise<Map<string, Lag>> {
  const replicated = names.filter((name) => 'replication' in (session.configured(name).source ?? {}));
  if (!replicated.length) return new Map();
  const { streamLags } = await import('../stream/lag.ts');
  const found = await streamLags(session, replicated).catch((error: Error) => new Map([['', error]]));
  const failures = [...found.values()].flatMap((lag) => (lag instanceof Error ? [lag.message] : []));
  for (const message of new Set(failures)) session.notice(`The replication lag could not be read. ${message}`);
  return new Map([...found].filter((entry): entry is [string, Lag] => !(entry[1] instanceof Error)));
}

async function accept(session: Session, names: string[], note: string | undefined): Promise<void> {
  if (!names.length) throw new RirekiError('usage', '--accept needs the tables whose refusals and gaps you accept.');
  if (!note?.trim()) throw new RirekiError('usage', '--accept needs a --note that says why they can be accepted.');
  await session.write({ locks: [INCIDENTS.name] }, (turn, catalog) =>
    writeIncidents(
      turn,
      chosenTables(session, catalog, names).map((name) => ({ table_name: name, action: 'accepted', note })),
    ),
  );
}

/** Returns every table's status from the history's database alone, without the lags for which a source must be asked. */
export async function storedStatus(session: Session, workspace: Workspace, catalog: Catalog): Promise<TableStatus[]> {
  if (!catalog.entries('table').length && !Object.keys(session.config.tables ?? {}).length) return [];
  const facts = await readFacts(session, workspace, catalog, []);
  const missing = await missingScopeValues(session, facts, workspace);
  return facts.map((table) => judge(table, millisecondsOf(now()), missing.get(table.name) ?? []));
}

export async function status(session: Session, names: string[], options: StatusOptions): Promise<TableStatus[]> {
  const judgedAt = (zone: string) => (options.at === undefined ? now() : parseTime(options.at, zone, '--at'));
  // A wrong --at is refused before anything is written.
  judgedAt(session.timezone);
  if (options.accept) await accept(session, names, options.note);
  else if (options.note !== undefined) throw new RirekiError('usage', '--note goes with --accept.');
  const facts = await session.read((workspace, catalog) => readFacts(session, workspace, catalog, names));
  const lags = await replicationLags(
    session,
    facts.map(({ name }) => name),
  );
  const missing = await missingScopeValues(session, facts);
  return facts.map((table) =>
    judge(table, millisecondsOf(judgedAt(table.zone)), missing.get(table.name) ?? [], lags.get(table.name)),
  );
}
