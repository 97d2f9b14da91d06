/** A table's log, and its rows at a time. */
import { keyOf, valuesOf } from '../../model/definition.ts';
import { required } from '../../model/errors.ts';
import { log } from '../../queries/log.ts';
import { filtered } from '../../queries/paging.ts';
import { show } from '../../queries/show.ts';
import { entries } from '../../queries/viewer/entries.ts';
import { mentions } from '../../queries/viewer/search.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { leadingPage, pageOf } from '../../store/read/pages.ts';
import { logOf } from '../../vault/log/log.ts';
import { entriesIn } from './facts.ts';
import { knownOf, knownTitle, type Question, ROWS_ON_A_PAGE, resultOf, type Subject, type ViewPlan } from './view.ts';

const LOADS_ON_A_PAGE = 200;

export function loads(context: ReadContext, question: Question, { definition }: Subject): ViewPlan<'loads'> {
  const { name, timezone } = definition;
  return {
    results: [resultOf(context, log(logOf(definition), definition), ['loads', knownTitle(timezone)], ['log', name])],
    async content() {
      const slice = { ...question.slice(LOADS_ON_A_PAGE), isReversed: true };
      const { columns, rows, ...page } = await pageOf(context, entries([definition], timezone), slice);
      return { ...page, items: entriesIn({ columns, rows }) };
    },
  };
}

export async function rows(context: ReadContext, question: Question, subject: Subject): Promise<ViewPlan<'rows'>> {
  const known = await knownOf(context, question, subject.definition);
  const { definition } = known;
  const { search } = question;
  const at = question.time('at', 'As of', definition);
  const effectiveOn = question.time('effective-on', 'In effect on', definition);
  const all = show(known, at, effectiveOn);
  const columns = [...keyOf(definition), ...valuesOf(definition)];
  const report = search ? filtered(all, mentions(columns, search, definition.timezone)) : all;
  const words = ['show', definition.name, ...question.flags('at', 'effective-on', 'known-at')];
  const settings = {
    at: question.text('at') ?? 'latest',
    'effective-on': question.text('effective-on'),
    ...knownTitle(definition.timezone, question),
    search,
  };
  return {
    results: [resultOf(context, report, ['rows', settings], words)],
    async content() {
      const slice = question.slice(ROWS_ON_A_PAGE);
      const reads = {
        today: show({ definition }, at, effectiveOn),
        among: (keys: Sql) => show(known, at, effectiveOn, keys),
        firstKey: required(columns[0], 'a key'),
      };
      const mayCountLater = known.knownAt && !search && !question.parameters.has('counted');
      const leading = mayCountLater ? await leadingPage(context, reads, slice) : undefined;
      return leading ?? pageOf(context, report, { ...slice, isCostly: Boolean(search ?? known.knownAt) });
    },
  };
}
