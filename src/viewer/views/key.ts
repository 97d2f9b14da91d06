/** The history of one key. */
import { type Definition, valuesOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { formatTime, type Instant, parseTime, toMicros } from '../../model/time.ts';
import { isNumber } from '../../model/types.ts';
import { beliefHistory, history } from '../../queries/history.ts';
import { partsOf } from '../../queries/keys.ts';
import { queryOf, type Report } from '../../queries/report.ts';
import { endOf, timeConstant } from '../../queries/table-as-known.ts';
import { beliefOrigins } from '../../queries/viewer/belief-origins.ts';
import { micros } from '../../sql/expressions.ts';
import { allOf, list, raw, sql } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { exactKey } from '../../store/read/exact-key.ts';
import { materializer } from '../../store/read/known-at.ts';
import { pageOf, shownBatches } from '../../store/read/pages.ts';
import { flag } from '../commands.ts';
import type { Belief, Cell, Entry, KeyHistory, PageOf, TableFacts, Version } from '../replies.ts';
import { orderOf } from '../times.ts';
import { entriesWhere } from './facts.ts';
import { knownOf, knownTitle, type Question, resultOf, type Subject, type ViewPlan } from './view.ts';

const LISTED = 25;
/** A browser draws this many shapes without a pause. A table with many columns therefore gets fewer versions. */
const MOST_DRAWN = { versions: 4000, cells: 40_000 };
/** More rows than this would be too low to be labelled. */
const ROWS_OF_THE_PLANE = 30;

interface Range {
  from?: Instant;
  to?: Instant;
}

function versionOf(row: Cell[], { key, values, openEnd }: TableFacts): Version {
  const width = key.length + values.length;
  const [from, to = null] = row.slice(width);
  return { values: row.slice(key.length, width), from: String(from), to: to === openEnd ? null : to };
}

function beliefOf(row: Cell[], facts: TableFacts): Belief {
  const version = versionOf(row, facts);
  const [knownFrom, knownTo = null, broughtAt, endedAt = null] = row.slice(-4);
  return {
    ...version,
    knownFrom: String(knownFrom),
    knownTo,
    broughtAt: String(broughtAt),
    endedAt: version.to && endedAt,
  };
}

/** Of the rows that overlap a range, the last `size` in the report's order, last first. `total` counts all rows. */
async function lastInRange(context: ReadContext, definition: Definition, report: Report, range: Range, size: number) {
  const constant = (time: Instant) => timeConstant(time, definition.timeType, definition.timezone);
  const overlaps = allOf([
    ...(range.from ? [sql`${endOf(definition)} > ${constant(range.from)}`] : []),
    ...(range.to ? [sql`valid_from < ${constant(range.to)}`] : []),
  ]);
  // The others are sorted to the back and not filtered out, so that one query can also count them.
  const marked = {
    ...report,
    rows: sql`select unmarked.*, case when ${overlaps} then 1 else 0 end as in_range from (${report.rows}) as unmarked`,
    order: ['in_range', ...report.order],
  };
  const tallies = { overlapping: sql`in_range = 1` };
  const { rows, counts } = await pageOf(context, marked, {
    offset: 0,
    size,
    isReversed: true,
    isCostly: true,
    tallies,
  });
  const { total, overlapping = 0 } = counts;
  return { rows: rows.slice(0, overlapping), total, isCut: overlapping > size };
}

/**
 * The plane's latest rows. `beliefs` are those that were given up last, so if they are cut short, the rows are whole only
 * from the moment at which the last of them was given up.
 */
function planeOf(beliefs: Belief[], isCut: boolean) {
  const times = new Set(beliefs.flatMap(({ knownFrom, knownTo }) => (knownTo ? [knownFrom, knownTo] : [knownFrom])));
  const places = new Map([...times].map((time) => [time, orderOf(time)]));
  const placeOf = (time: string | null | undefined) => places.get(time ?? '') ?? '';
  const all = [...times].sort((a, b) => (placeOf(a) < placeOf(b) ? -1 : 1));
  const floor = isCut ? placeOf(beliefs.at(-1)?.knownTo) : '';
  const moments = all.filter((time) => placeOf(time) >= floor).slice(-ROWS_OF_THE_PLANE);
  const drawn = beliefs.filter(({ knownTo }) => !knownTo || placeOf(knownTo) > placeOf(moments[0]));
  return {
    moments,
    earlierMoment: all.at(-moments.length - 1),
    beliefs: drawn
      .reverse()
      .sort(
        (a, b) =>
          placeOf(a.knownFrom).localeCompare(placeOf(b.knownFrom)) || orderOf(a.from).localeCompare(orderOf(b.from)),
      ),
  };
}

/** The entries that these beliefs name, and that the table's facts lack. */
async function olderEntries(context: ReadContext, { definition, facts }: Subject, beliefs: Belief[]): Promise<Entry[]> {
  const times = new Set(
    beliefs.flatMap(({ knownFrom, knownTo, broughtAt, endedAt }) => [knownFrom, knownTo, broughtAt, endedAt]),
  );
  for (const { time } of facts.entries) times.delete(time);
  const missing = [...times].flatMap((time) => (time ? raw(String(toMicros(orderOf(time)))) : []));
  return missing.length ? entriesWhere(context, definition, sql`${micros(sql`load_time`)} in (${list(missing)})`) : [];
}

/** The key that the address names. `null=COLUMN` makes that part null. */
async function keyOfQuestion({ workspace }: ReadContext, { parameters }: Question, { definition, facts }: Subject) {
  const [given, nulls] = [parameters.getAll('key'), parameters.getAll('null')];
  if (given.length !== facts.key.length) {
    throw new RirekiError('usage', `The key of ${facts.name} is ${facts.key.join(', ')}. Give one value for each.`);
  }
  const parts = facts.key.map((name, at) => (nulls.includes(name) ? null : (given[at] ?? '')));
  const key = await exactKey(workspace, definition, parts);
  return { key, cells: partsOf(definition, key).map(([, part]) => (part === null ? null : String(part))) };
}

function rangeOf(question: Question, definition: Definition): Range {
  const [from, to] = [
    question.time('zoom-from', 'Chart from', definition),
    question.time('zoom-to', 'Chart to', definition),
  ];
  if (from && to && from >= to)
    throw new RirekiError('usage', 'The charts must end after they start. Move or clear one of the times.');
  return { from, to };
}

export async function key(context: ReadContext, question: Question, subject: Subject): Promise<ViewPlan<'key'>> {
  const { facts } = subject;
  if (!question.parameters.has('key')) return { results: [], content: async () => null };
  const { key, cells } = await keyOfQuestion(context, question, subject);
  const known = await knownOf(context, question, subject.definition);
  const { definition } = known;
  const { timezone, timeType } = definition;
  const versions = history(known, key);
  const keyFlags = cells.flatMap((cell) => (cell === null ? ['--key-null'] : flag('key', cell)));
  const words = ['history', facts.name, ...keyFlags, ...question.flags('known-at')];
  const settings = { key: cells.map((cell) => cell ?? 'null').join(','), ...knownTitle(timezone, question) };

  async function listed<Item>(name: string, report: Report, itemOf: (row: Cell[], facts: TableFacts) => Item) {
    if (!question.parameters.has(name)) return undefined;
    const { columns, rows, ...page } = await pageOf(context, report, {
      ...question.slice(LISTED, name),
      isCostly: true,
    });
    return { ...page, items: rows.map((row) => itemOf(row, facts)) } satisfies PageOf<Item>;
  }

  async function content(): Promise<KeyHistory> {
    const range = rangeOf(question, definition);
    const size = Math.min(MOST_DRAWN.versions, Math.ceil(MOST_DRAWN.cells / facts.values.length));
    const standing = await lastInRange(context, definition, versions, range, size);
    const drawn = standing.rows.map((row) => versionOf(row, facts)).reverse();
    if (standing.isCut) range.from = parseTime(drawn[0]?.from ?? '', timezone, 'valid_from');
    const beliefs = beliefOrigins(known, key, materializer(context));
    const believed = await lastInRange(
      context,
      definition,
      { ...beliefs, order: ['given_up_at', 'known_from'] },
      range,
      2 * size,
    );
    const plane = planeOf(
      believed.rows.map((row) => beliefOf(row, facts)),
      believed.isCut,
    );
    const shown = (time?: Instant) => time && formatTime(time, timezone, { offset: timeType === 'timestamptz' });
    const lists = {
      versions: await listed('versions-page', versions, versionOf),
      beliefs: await listed('beliefs-page', beliefs, beliefOf),
    };
    return {
      key: cells,
      isNumeric: valuesOf(definition).map(({ type }) => isNumber(type)),
      counts: { versions: standing.total, beliefs: believed.total },
      drawn: { from: shown(range.from), to: shown(range.to), isCut: standing.isCut, versions: drawn, ...plane },
      ...lists,
      olderEntries: await olderEntries(context, subject, [...plane.beliefs, ...(lists.beliefs?.items ?? [])]),
    };
  }

  return {
    results: [
      resultOf(context, versions, ['versions', settings], words),
      {
        query: queryOf(beliefHistory(known, key)),
        words: [...words, '--beliefs'],
        title: ['beliefs', settings],
        batches: () => shownBatches(context, beliefHistory(known, key, materializer(context))),
      },
    ],
    content,
  };
}
