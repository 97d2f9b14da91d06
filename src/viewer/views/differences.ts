/** The views that compare: the table at two times, and what was believed before and after one log entry. */
import { type Definition, keyOf, valuesOf } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { DAY, formatTime, type Instant, instantOf, later, now, parseTime } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import { diff, diffByKey, formerly } from '../../queries/diff.ts';
import { filtered, type Tallies, tallied } from '../../queries/paging.ts';
import { queryOf, type Report } from '../../queries/report.ts';
import type { TableAsKnown } from '../../queries/table-as-known.ts';
import { effects } from '../../queries/viewer/effects.ts';
import { lastTwoTimes } from '../../queries/viewer/entries.ts';
import { mentions } from '../../queries/viewer/search.ts';
import type { Materialize } from '../../sql/engine.ts';
import { differs, instant } from '../../sql/expressions.ts';
import { type Sql, sql, text } from '../../sql/fragment.ts';
import { oneRow } from '../../sql/results.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { materializer } from '../../store/read/known-at.ts';
import { pageOf, shownBatches } from '../../store/read/pages.ts';
import { logOf, timeOfLoad } from '../../vault/log/log.ts';
import { slot } from '../../vault/schema/satellites.ts';
import { flag } from '../commands.ts';
import type { Differences } from '../replies.ts';
import { typedTime } from '../times.ts';
import { entriesWhere } from './facts.ts';
import { knownOf, knownTitle, type Question, ROWS_ON_A_PAGE, resultOf, type Subject, type ViewPlan } from './view.ts';

const isOfKind = (kind: string) => sql`change_kind = ${text(kind)}`;
const KINDS: Tallies = Object.fromEntries(['added', 'changed', 'removed'].map((kind) => [kind, isOfKind(kind)]));
const KINDS_OF_A_LOAD: Tallies = { ...KINDS, restated: sql`restated` };

/** The rows of the kind that the question asks for, if it does. */
function ofKind(report: Report, question: Question, kinds: Tallies): Report {
  const kind = question.text('kind');
  if (!kind) return report;
  const where = Object.hasOwn(kinds, kind) && kinds[kind];
  if (where) return filtered(report, where);
  throw new RirekiError('usage', `${quoted(kind)} is no kind of change. There are: ${Object.keys(kinds).join(', ')}.`);
}

/** A search looks at the key, and at both the old and the new values. */
function searched({ search }: Question, definition: Definition): Sql {
  const values = valuesOf(definition);
  return search
    ? mentions([...keyOf(definition), ...values, ...values.map(formerly)], search, definition.timezone)
    : sql`true`;
}

async function differencesOf(
  context: ReadContext,
  question: Question,
  { report, definition, kinds }: { report: Report; definition: Definition; kinds: Tallies },
): Promise<Differences> {
  const values = valuesOf(definition);
  const changesOf = values.map((column) => [
    column.slot,
    sql`${isOfKind('changed')} and ${differs(slot(column), slot(formerly(column)))}`,
  ]);
  const tallies: Tallies = { ...kinds, ...Object.fromEntries(changesOf) };
  const shown = ofKind(report, question, kinds);
  const slice = { ...question.slice(ROWS_ON_A_PAGE), isCostly: true };
  // Without a filter, the page's own query can count everything.
  const page = await pageOf(context, shown, shown === report ? { ...slice, tallies } : slice);
  const counts = shown === report ? page.counts : await countsOf(context, report, tallies);
  return {
    page,
    kinds: Object.fromEntries(Object.keys(kinds).map((kind) => [kind, counts[kind] ?? 0])),
    changedColumns: values.map((column) => counts[column.slot] ?? 0),
  };
}

async function countsOf(context: ReadContext, report: Report, tallies: Tallies): Promise<Record<string, number>> {
  const numbers = Object.values(await oneRow(context.workspace, tallied(report, tallies)));
  return Object.fromEntries(Object.keys(tallies).map((name, at) => [name, Number(numbers[at])]));
}

/** The time from which the changes are those of the last load up to `to`. Before the first load, any earlier day will do. */
async function usualStart(context: ReadContext, { definition, knownAt }: TableAsKnown, to?: Instant): Promise<string> {
  const { newest, previous } = await oneRow(context.workspace, lastTwoTimes(definition, knownAt, to));
  const start = previous ? instantOf(previous) : later(newest ? instantOf(newest) : (to ?? now()), -DAY);
  return typedTime(formatTime(start, definition.timezone, { offset: true }), definition.timezone);
}

export async function changes(
  context: ReadContext,
  question: Question,
  subject: Subject,
): Promise<ViewPlan<'changes'>> {
  const known = await knownOf(context, question, subject.definition);
  const { definition } = known;
  const to = question.time('to', 'To', definition);
  const from = question.text('from') ?? (await usualStart(context, known, to));
  const start = parseTime(from, definition.timezone, 'From');
  const between = [known, start, to, searched(question, definition)] as const;
  const kind = question.text('kind');
  const words = [
    ...['diff', definition.name, ...flag('from', from), ...question.flags('to', 'known-at'), '--values'],
    ...flag('where', kind && `change = '${kind}'`),
  ];
  const settings = {
    from,
    to: question.text('to') ?? 'latest',
    ...knownTitle(definition.timezone, question),
    only: kind,
    search: question.search,
  };
  const download = ofKind(diff(...between, { values: true }), question, KINDS);
  return {
    results: [resultOf(context, download, ['changes', settings], words)],
    content: async () => ({
      from,
      isBackwards: to !== undefined && to < start,
      ...(await differencesOf(context, question, { report: diffByKey(...between), definition, kinds: KINDS })),
    }),
  };
}

/** The time of the load that the question names or, with `undo`, the time at which it was taken back. */
async function momentOf({ workspace }: ReadContext, question: Question, definition: Definition): Promise<Instant> {
  const number = question.text('load') ?? '';
  if (!/^\d{1,15}$/.test(number)) throw new RirekiError('usage', 'This address names no load. Add &load=NUMBER.');
  const loadedAt = await timeOfLoad(workspace, definition, Number(number));
  if (!question.parameters.has('undo')) return loadedAt;
  const { undone_at } = await oneRow(
    workspace,
    sql`select max(load_time) as undone_at from (${logOf(definition)}) as entries where action = 'undo' and load_id = ${Number(number)}`,
  );
  if (undone_at) return instantOf(undone_at);
  throw new RirekiError('not_found', `Load ${number} of ${definition.name} has not been undone.`);
}

export async function load(
  context: ReadContext,
  question: Question,
  { definition }: Subject,
): Promise<ViewPlan<'load'>> {
  const moment = await momentOf(context, question, definition);
  const found = (materialize?: Materialize) =>
    filtered(effects(definition, moment, materialize), searched(question, definition));
  const name = `${question.parameters.has('undo') ? 'undo-of-' : ''}load-${question.text('load')}`;
  const settings = {
    made: formatTime(moment, definition.timezone).slice(0, 19),
    only: question.text('kind'),
    search: question.search,
  };
  return {
    results: [
      {
        query: queryOf(ofKind(found(), question, KINDS_OF_A_LOAD)),
        title: [name, settings],
        batches: () => shownBatches(context, ofKind(found(materializer(context)), question, KINDS_OF_A_LOAD)),
      },
    ],
    async content() {
      const entries = await entriesWhere(context, definition, sql`load_time = ${instant(moment)}`);
      const report = found(materializer(context));
      return { entries, ...(await differencesOf(context, question, { report, definition, kinds: KINDS_OF_A_LOAD })) };
    },
  };
}
