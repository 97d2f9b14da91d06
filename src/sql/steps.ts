/**
 * Gathers the named steps that a query reads into one `with` clause at its top, each after those that it reads.
 *
 *   const open = step('open_versions', sql`select * from history where valid_to is null`);
 *   sql`select count(*) from ${open}`
 *
 * is rendered as
 *
 *   with open_versions as (select * from history where valid_to is null)
 *   select count(*) from open_versions
 */
import type { Dialect } from './dialect.ts';

export type Render = (dialect: Dialect) => string;

export interface StepOptions {
  /** Lets an engine store the rows of a costly step that is read several times. Filters then cannot reach into it. */
  isComputedOnce?: boolean;
}

interface Step extends StepOptions {
  name: string;
  query: string;
  /** The steps that its query reads, once for each mention. */
  reads: Step[];
}

/** The steps of the query that is being rendered. It travels down to every fragment along with the dialect. */
class WithClause {
  readonly steps: Step[] = [];
  /** The words in any SQL of the user's, in lower case. A step of such a name could hide one of the user's tables. */
  readonly usersWords: Set<string>;
  private readonly rendered = new Map<Render, Step>();
  /** The steps read so far by the query that is being rendered. */
  private reads: Step[] = [];

  constructor(usersWords = new Set<string>()) {
    this.usersWords = usersWords;
  }

  nameOf(wanted: string, render: Render, dialect: Dialect, { isComputedOnce }: StepOptions): string {
    const step = this.rendered.get(render) ?? this.add(wanted, render, dialect);
    step.isComputedOnce ||= isComputedOnce;
    this.rendered.set(render, step);
    this.reads.push(step);
    return step.name;
  }

  /** Two steps with the same query are one. Two different ones that want the same name are numbered. */
  private add(wanted: string, render: Render, dialect: Dialect): Step {
    const [outer, reads] = [this.reads, [] as Step[]];
    this.reads = reads;
    const query = render(dialect);
    this.reads = outer;
    const twin = this.steps.find((step) => step.query === query);
    if (twin) return twin;
    const isTaken = (name: string) => this.usersWords.has(name) || this.steps.some((step) => step.name === name);
    let name = wanted;
    for (let number = 2; isTaken(name); number++) name = `${wanted}_${number}`;
    this.steps.push({ name, query, reads });
    return this.steps.at(-1) as Step;
  }

  /** The steps that the main query reads more than once, directly or through other steps. */
  private repeated(): Set<Step> {
    const [seen, repeated] = [new Set<Step>(), new Set<Step>()];
    const visit = (step: Step): void => {
      if (repeated.has(step) || (step.isComputedOnce && seen.has(step))) return;
      (seen.has(step) ? repeated : seen).add(step);
      step.reads.forEach(visit);
    };
    this.reads.forEach(visit);
    return repeated;
  }

  /** The steps that would put more than `limit` windows on top of each other, unless they were planned by themselves. */
  private endsOfWindowStacks(limit: number): Set<Step> {
    const [heights, ends] = [new Map<Step, number>(), new Set<Step>()];
    for (const step of this.steps) {
      const own = /\bover \(/.test(step.query) ? 1 : 0;
      for (const read of step.reads) if ((heights.get(read) ?? 0) + own > limit) ends.add(read);
      const below = step.reads.map((read) => (ends.has(read) ? 0 : (heights.get(read) ?? 0)));
      heights.set(step, own + Math.max(0, ...below));
    }
    return ends;
  }

  before(mainQuery: string, { capabilities }: Dialect): string {
    if (!this.steps.length) return mainQuery;
    const inlined = capabilities.materializesRepeatedSteps ? this.repeated() : undefined;
    const stored = this.endsOfWindowStacks(capabilities.maxStackedWindows ?? Number.POSITIVE_INFINITY);
    const definitions = this.steps.map((step) => {
      const hint = stored.has(step) ? 'materialized ' : inlined?.has(step) ? 'not materialized ' : '';
      return `${step.name} as ${hint}(\n    ${step.query.trimStart()}\n)`;
    });
    return `with ${definitions.join(', ')}\n${mainQuery.trimStart()}`;
  }
}

const clauseOf = (dialect: Dialect & { withClause?: WithClause }) => dialect.withClause;

/** Renders a query. Unless it is part of another, its steps go before it. */
export function renderQuery(render: Render, dialect: Dialect, usersWords?: Set<string>): string {
  if (clauseOf(dialect)) return render(dialect);
  const withClause = new WithClause(usersWords);
  const mainQuery = render({ ...dialect, withClause } as Dialect);
  const hidesUsersTable = withClause.steps.some(({ name }) => withClause.usersWords.has(name));
  return hidesUsersTable ? renderQuery(render, dialect, withClause.usersWords) : withClause.before(mainQuery, dialect);
}

/** Renders a step as its name. Outside any query, as in `update … from`, it is a subquery. */
export function renderStep(name: string, render: Render, dialect: Dialect, options: StepOptions): string {
  return clauseOf(dialect)?.nameOf(name, render, dialect, options) ?? `(${render(dialect)})`;
}

/** Keeps the steps of the query that is being rendered from taking any of these names. */
export function reserveNames(words: string[], dialect: Dialect): void {
  for (const word of words) clauseOf(dialect)?.usersWords.add(word.toLowerCase());
}
