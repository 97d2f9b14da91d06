import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { formatTime, type Instant, now } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import type { Slice } from '../../queries/paging.ts';
import { queryOf, type Report } from '../../queries/report.ts';
import type { TableAsKnown } from '../../queries/table-as-known.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { keyKeeper, knowledgeAt, optionalTime } from '../../store/read/known-at.ts';
import type { Batch } from '../../store/read/output/batch.ts';
import { shownBatches } from '../../store/read/pages.ts';
import { definitionKnownAt } from '../../vault/rules/past-types.ts';
import { flag } from '../commands.ts';
import type { Contents, TableFacts, ViewName } from '../replies.ts';

const LONGEST_SEARCH = 200;
export const ROWS_ON_A_PAGE = 50;

/** A URL's parameters, read as values. An empty one counts as left out. */
export class Question {
  readonly parameters: URLSearchParams;

  constructor(parameters: URLSearchParams) {
    this.parameters = parameters;
  }

  text(name: string): string | undefined {
    const value = this.parameters.get(name) ?? '';
    if (value.includes('\0')) throw new RirekiError('usage', `${name} holds a NUL character. Take it out.`);
    return value.trim() || undefined;
  }

  /** `label` is what the page calls it. */
  time(name: string, label: string, { timezone }: Definition): Instant | undefined {
    return optionalTime(this.text(name), timezone, label);
  }

  get search(): string | undefined {
    const term = this.text('search');
    if (!term || term.length <= LONGEST_SEARCH) return term;
    throw new RirekiError('limit', `A search has at most ${LONGEST_SEARCH} characters. Shorten it.`);
  }

  slice(size: number, name = 'page'): Slice {
    const page = this.text(name) ?? '1';
    if (/^[1-9]\d{0,8}$/.test(page)) return { offset: (Number(page) - 1) * size, size };
    throw new RirekiError('usage', `There is no page ${quoted(page)}. Pages are numbered from 1.`);
  }

  /** The command's flags for those parameters that have their names. */
  flags(...names: string[]): string[] {
    return names.flatMap((name) => flag(name, this.text(name)));
  }
}

/** All the rows behind a part of a view. */
export interface ViewResult {
  query: Sql;
  /** The command's words, after `rireki`. Without them, the command runs the query. */
  words?: string[];
  /** A download's name after the table's: a word, and settings, of which those without a value are left out. */
  title: [string, Record<string, string | undefined>?];
  batches(): AsyncIterable<Batch> | Iterable<Batch>;
}

export interface ViewPlan<Name extends ViewName> {
  results: ViewResult[];
  content(): Promise<Contents[Name]>;
}

export interface Subject {
  definition: Definition;
  facts: TableFacts;
}

/** The table as it was known at the question's time or tag, with the types that it had then. */
export async function knownOf(context: ReadContext, question: Question, stored: Definition): Promise<TableAsKnown> {
  const timeOrTag = question.text('known-at');
  if (!timeOrTag) return { definition: stored };
  const knownAt = (await knowledgeAt(context, [stored], timeOrTag, 'As known at'))(stored.name);
  const definition = await definitionKnownAt(context.workspace, stored, knownAt);
  return { definition, knownAt, keepKeys: keyKeeper(context, stored) };
}

/** The part of a download's name that says when it was known. Without a time or a tag, that is the present. */
export function knownTitle(zone: string, question?: Question): Record<string, string> {
  return { 'known-at': question?.text('known-at') ?? formatTime(now(), zone).slice(0, 19) };
}

export function resultOf(
  context: ReadContext,
  report: Report,
  title: ViewResult['title'],
  words?: string[],
): ViewResult {
  return { query: queryOf(report), words, title, batches: () => shownBatches(context, report) };
}
