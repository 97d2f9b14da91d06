/**
 * A tag names a state of knowledge. A time alone cannot do that: a load takes its load time shortly before it commits,
 * so a load that is still running may later appear in the log with a time before the tag's. A tag therefore records the
 * last committed log row of each table. A table's loads commit in the order of their times, so that never changes.
 */
import { RirekiError } from '../../model/errors.ts';
import { formatTime, type Instant, instantOf, parseTime } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import type { Report } from '../../queries/report.ts';
import { lastLoadTimes, TAGS, tagList } from '../../queries/tags.ts';
import type { Workspace } from '../../sql/engine.ts';
import { clock, literal } from '../../sql/expressions.ts';
import { list, type Sql, sql, table, text } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { allRows, type Cells, oneRow } from '../../sql/results.ts';
import { insertion } from '../../sql/writes.ts';
import { signed } from '../load/outcomes.ts';
import type { Time } from '../options.ts';
import type { Session } from '../session.ts';
import { clockOfStore, zoneOf } from './clock.ts';
import type { ReadContext } from './context.ts';

export interface TagOptions {
  /** A past moment to name, as a time or another tag. By default, the present. */
  knownAt?: Time;
  note?: string;
}

export interface TagSummary {
  name: string;
  knownAt: string;
}

export interface Tag {
  knownAt: Instant;
  /** For each table that had been loaded, the time of the last log row that the tag includes. */
  lastLoadTimes: Map<string, Instant>;
}

const NAME = /^\p{L}[\p{L}\p{M}\p{N}_.:/-]{0,99}$/u;

/** Times start with a digit, and tags with a letter. */
export function isTagName(value: Time): value is string {
  return typeof value === 'string' && /^\s*\p{L}/u.test(value);
}

const normalized = (name: string) => name.trim().normalize('NFC');

async function hasTags(workspace: Workspace): Promise<boolean> {
  return (await workspace.columnsOf([TAGS.name])).size > 0;
}

async function tagRows(workspace: Workspace): Promise<Sql> {
  return (await hasTags(workspace)) ? sql`select * from ${table(TAGS.name)}` : noRows(TAGS.columns);
}

function tagOf(row: Cells): Tag {
  const times: Record<string, Instant> = JSON.parse(String(row.last_load_times));
  return { knownAt: instantOf(String(row.known_at)), lastLoadTimes: new Map(Object.entries(times)) };
}

async function findTag(workspace: Workspace, name: string): Promise<Tag | undefined> {
  const [row] = await allRows(
    workspace,
    sql`select known_at, last_load_times from (${await tagRows(workspace)}) as tags where name = ${text(name)}`,
  );
  return row && tagOf(row);
}

/** Every tag by its name, in the order of the moments that they name. */
export async function allTags(workspace: Workspace): Promise<Map<string, Tag>> {
  if (!(await hasTags(workspace))) return new Map();
  const rows = await allRows(workspace, sql`select * from ${table(TAGS.name)} order by known_at, tagged_at`);
  return new Map(rows.map((row) => [String(row.name), tagOf(row)]));
}

/** `flag` is where the user gave the name, for the message. */
export async function readTag(workspace: Workspace, name: string, flag: string): Promise<Tag> {
  const tag = NAME.test(normalized(name)) && (await findTag(workspace, normalized(name)));
  if (tag) return tag;
  throw new RirekiError(
    'usage',
    `${flag}: ${quoted(name)} is not a time, and no tag has that name. Write a time as 2024-01-02 09:00:00. \`rireki tag\` lists the tags.`,
  );
}

/** Lists the tags: `name`, `known_at`, `tagged_at`, `user_name` and `note`. */
export async function planTags(context: ReadContext): Promise<Report> {
  return tagList(await tagRows(context.workspace), clockOfStore(context));
}

async function stateToTag(workspace: Workspace, knownAt: Time | undefined, zone: string): Promise<Tag> {
  if (knownAt !== undefined && isTagName(knownAt)) return readTag(workspace, knownAt, '--known-at');
  const past = knownAt === undefined ? undefined : parseTime(knownAt, zone, '--known-at');
  const rows = await allRows(workspace, lastLoadTimes(past));
  const now = await serverTime(workspace);
  if (past && past > now) {
    throw new RirekiError(
      'usage',
      `--known-at ${formatTime(past, zone)} is in the future. A tag names what is already known: give a past time, or none.`,
    );
  }
  const times = rows.map((row) => [String(row.table_name), instantOf(String(row.last_load_time))] as const);
  return { knownAt: past ?? now, lastLoadTimes: new Map(times) };
}

async function serverTime(workspace: Workspace): Promise<Instant> {
  return instantOf(String((await oneRow(workspace, sql`select ${clock} as clock_time`)).clock_time));
}

export async function createTag(session: Session, givenName: string, options: TagOptions): Promise<TagSummary> {
  const name = normalized(givenName);
  if (!NAME.test(name)) {
    throw new RirekiError(
      'usage',
      `${quoted(givenName)} cannot name a tag. Start with a letter, and use at most 100 letters, digits and any of - _ . : /`,
    );
  }
  const { tag, timezone, timeType } = await session.read(async (workspace, catalog) => {
    if (!catalog.exists) {
      throw new RirekiError('not_found', 'Nothing has been loaded into this database, so there is nothing to tag.');
    }
    const tag = await stateToTag(workspace, options.knownAt, zoneOf({ session }, catalog.tables));
    return { tag, ...clockOfStore({ session, catalog }) };
  });
  const shown = ({ knownAt }: Tag) => formatTime(knownAt, timezone, { offset: timeType === 'timestamptz' });

  await session.write({ locks: [TAGS.name] }, async (turn) => {
    const existing = await findTag(turn, name);
    if (existing) {
      throw new RirekiError(
        'conflict',
        `The tag ${name} already names what was known at ${shown(existing)}. A tag cannot be moved: choose another name.`,
      );
    }
    if (!(await hasTags(turn))) await turn.alter([{ kind: 'create table', table: TAGS }]);
    const { user_name, note } = signed(options);
    const values = [
      text(name),
      literal(tag.knownAt, 'timestamp'),
      text(JSON.stringify(Object.fromEntries(tag.lastLoadTimes))),
      clock,
      ...[user_name, note].map((value) => literal(value?.toString() ?? null, 'text')),
    ];
    await turn.commit({ log: insertion(TAGS, sql`select ${list(values)}`) });
  });
  return { name, knownAt: shown(tag) };
}
