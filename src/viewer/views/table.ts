/** The views of one table. */
import { keyOf, valuesOf } from '../../model/definition.ts';
import { RirekiError, required } from '../../model/errors.ts';
import { formatTime, now, parseTime } from '../../model/time.ts';
import { diff, diffByKey, formerly } from '../../queries/diff.ts';
import { beliefHistory, history } from '../../queries/history.ts';
import { log } from '../../queries/log.ts';
import { filtered } from '../../queries/paging.ts';
import { mentions } from '../../queries/search.ts';
import { show } from '../../queries/show.ts';
import { list, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { leadingPage, pageOf } from '../../store/read/pages.ts';
import { logOf } from '../../vault/log/log.ts';
import { flag } from '../commands.ts';
import { milestonesOf } from './facts.ts';
import { type Plan, type Question, resultOf, type Subject } from './view.ts';

const ROWS_ON_A_PAGE = 50;
const LOADS_ON_A_PAGE = 200;
/** More than this cannot be told apart in a chart. */
const MOST_DRAWN = 2000;

const flagsOf = (question: Question, ...names: string[]) => names.flatMap((name) => flag(name, question.text(name)));

function knownOf(question: Question, { definition }: Subject) {
  return { definition, knownAt: question.time('known-at', 'As known at', definition) };
}

export function loads(asking: ReadContext, question: Question, { definition }: Subject): Plan<'loads'> {
  const report = log(logOf(definition), definition);
  return {
    results: [resultOf(asking, report, ['log', definition.name])],
    content: () => pageOf(asking, report, { ...question.slice(LOADS_ON_A_PAGE), isReversed: true }),
  };
}

export function rows(asking: ReadContext, question: Question, subject: Subject): Plan<'rows'> {
  const { definition } = subject;
  const { search } = question;
  const known = knownOf(question, subject);
  const at = question.time('at', 'As of', definition);
  const effectiveOn = question.time('effective-on', 'In effect on', definition);
  const all = show(known, at, effectiveOn);
  const columns = [...keyOf(definition), ...valuesOf(definition)];
  const report = search ? filtered(all, mentions(columns, search, definition.timezone)) : all;
  const words = ['show', definition.name, ...flagsOf(question, 'at', 'effective-on', 'known-at')];
  return {
    results: [resultOf(asking, report, words)],
    async content() {
      const slice = question.slice(ROWS_ON_A_PAGE);
      const reads = {
        today: show({ definition }, at, effectiveOn),
        among: (keys: Sql) => show(known, at, effectiveOn, keys),
        firstKey: required(columns[0], 'a key'),
      };
      const mayCountLater = known.knownAt && !search && !question.parameters.has('counted');
      const leading = mayCountLater ? await leadingPage(asking, reads, slice) : undefined;
      return leading ?? pageOf(asking, report, { ...slice, isCostly: Boolean(search ?? known.knownAt) });
    },
  };
}

/** The last time but one that a standing load spoke of, so that the newest changes show. */
function usualStart({ definition, facts }: Subject): string {
  const undone = new Set(facts.milestones.filter(({ isUndo }) => isUndo).map(({ loadId }) => loadId));
  const times = [
    ...new Set(facts.milestones.flatMap(({ loadId, covers }) => (undone.has(loadId) ? [] : covers))),
  ].sort();
  return times.at(-2) ?? times[0] ?? formatTime(now(), definition.timezone);
}

export function changes(asking: ReadContext, question: Question, subject: Subject): Plan<'changes'> {
  const { definition } = subject;
  const { search } = question;
  const from = question.text('from') ?? usualStart(subject);
  const values = valuesOf(definition);
  const searched = [...keyOf(definition), ...values, ...values.map(formerly)];
  const between = [
    knownOf(question, subject),
    parseTime(from, definition.timezone, 'From'),
    question.time('to', 'To', definition),
    search ? mentions(searched, search, definition.timezone) : undefined,
  ] as const;
  const kinds = ['added', 'changed', 'removed'].map((kind) => [kind, sql`change_kind = ${text(kind)}`]);
  const options = { ...question.slice(ROWS_ON_A_PAGE), tallies: Object.fromEntries(kinds), isCostly: true };
  const words = ['diff', definition.name, ...flag('from', from), ...flagsOf(question, 'to', 'known-at')];
  return {
    results: [resultOf(asking, diff(...between), words)],
    content: async () => ({ from, page: await pageOf(asking, diffByKey(...between), options) }),
  };
}

export function key(asking: ReadContext, question: Question, subject: Subject): Plan<'key'> {
  const { definition, facts } = subject;
  const parts = question.parameters.getAll('key');
  if (!parts.length) return { results: [], content: async () => null };
  if (parts.length !== facts.key.length) {
    throw new RirekiError('usage', `The key of ${facts.name} is ${facts.key.join(', ')}. Give one value for each.`);
  }
  const known = knownOf(question, subject);
  const [versions, beliefs] = [history(known, parts), beliefHistory(known, parts)];
  const words = [
    'history',
    facts.name,
    ...parts.flatMap((part) => flag('key', part)),
    ...flagsOf(question, 'known-at'),
  ];
  const latest = { offset: 0, size: MOST_DRAWN, isReversed: true, isCostly: true };
  return {
    results: [resultOf(asking, versions, words), resultOf(asking, beliefs, [...words, '--beliefs'])],
    async content() {
      const believed = await pageOf(asking, beliefs, latest);
      const ids = [...new Set(believed.rows.map((row) => Number(row.at(-1))))];
      const recent = facts.milestones;
      const missing = ids.filter((id) => !recent.some(({ loadId, isUndo }) => loadId === id && !isUndo));
      const isMissing = sql`load_id in (${list(missing.map((id) => raw(String(id))))})`;
      const older = missing.length ? await milestonesOf(asking, definition, 2 * missing.length, isMissing) : [];
      return { versions: await pageOf(asking, versions, latest), beliefs: believed, milestones: [...older, ...recent] };
    },
  };
}
