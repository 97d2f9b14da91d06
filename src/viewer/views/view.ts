import type { Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import type { Instant } from '../../model/time.ts';
import { quoted } from '../../model/words.ts';
import type { Slice } from '../../queries/paging.ts';
import { queryOf, type Report } from '../../queries/report.ts';
import type { Sql } from '../../sql/fragment.ts';
import type { ReadContext } from '../../store/read/context.ts';
import { optionalTime } from '../../store/read/known-at.ts';
import type { Batch } from '../../store/read/output/batch.ts';
import { shownBatches } from '../../store/read/pages.ts';
import type { Contents, TableFacts, ViewName } from '../replies.ts';

const LONGEST_SEARCH = 200;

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

  slice(size: number): Slice {
    const page = this.text('page') ?? '1';
    if (/^[1-9]\d{0,8}$/.test(page)) return { offset: (Number(page) - 1) * size, size };
    throw new RirekiError('usage', `There is no page ${quoted(page)}. Pages are numbered from 1.`);
  }
}

/** All the rows behind a part of a view. */
export interface Result {
  query: Sql;
  /** The command's words, after `rireki`. */
  words: string[];
  batches(): AsyncIterable<Batch> | Iterable<Batch>;
}

export interface Plan<Name extends ViewName> {
  results: Result[];
  content(): Promise<Contents[Name]>;
}

export interface Subject {
  /** With the types of the moment that the question asks about. */
  definition: Definition;
  facts: TableFacts;
}

/** With no `words`, the command is the query itself. */
export function resultOf(asking: ReadContext, report: Report, words?: string[]): Result {
  const query = queryOf(report);
  return { query, words: words ?? asCommand(asking, query), batches: () => shownBatches(asking, report) };
}

export function asCommand({ workspace }: ReadContext, query: Sql): string[] {
  return ['sql', query.render(workspace.dialect)];
}
