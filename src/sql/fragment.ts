import type { Dialect } from './dialect.ts';
import { renderQuery, renderStep, reserveNames, type StepOptions } from './steps.ts';

/** A piece of SQL that can be rendered in any dialect. A user's text gets in only as a quoted identifier or literal. */
export class Sql {
  readonly render: (dialect: Dialect) => string;
  /** What the trace calls it, if it is run as a statement. */
  readonly label?: string;

  constructor(render: (dialect: Dialect) => string, label?: string) {
    this.render = render;
    this.label = label;
  }
}

/** Names a whole statement for the trace. Work tables and writes are named already. */
export function labelled(label: string, statement: Sql): Sql {
  return new Sql(statement.render, label);
}

/**
 * Builds SQL from a template. A fragment that starts with `select` is a query, and gets a `with` clause for its steps.
 */
export function sql(strings: TemplateStringsArray, ...parts: (Sql | number)[]): Sql {
  const fragment = new Sql((dialect) =>
    strings.reduce((text, string, index) => {
      const part = parts[index - 1];
      return text + (part instanceof Sql ? part.render(dialect) : String(part)) + string;
    }),
  );
  return /^\s*select\b/.test(strings[0] ?? '') ? asQuery(fragment) : fragment;
}

function asQuery({ render }: Sql): Sql {
  return new Sql((dialect) => renderQuery(render, dialect));
}

/**
 * A named step of a query, to be read like a table: `select * from ${step('open_versions', …)}`. It may not refer to
 * the query around it. Where two steps want one name they are numbered, so qualify columns by an alias, not by the name.
 */
export function step(name: string, query: Sql, options: StepOptions = {}): Sql {
  return new Sql((dialect) => renderStep(name, query.render, dialect, options));
}

/** Marks SQL in which the user may have named tables. No step around it is given one of these `words` as its name. */
export function usersSql(fragment: Sql, words: string[]): Sql {
  return new Sql((dialect) => {
    reserveNames(words, dialect);
    return fragment.render(dialect);
  });
}

/** SQL text as it is: our own, or what the user gave as SQL. Never use it for a name or a value. */
export function raw(text: string): Sql {
  return new Sql(() => text);
}

export const nothing = raw('');

export function identifier(name: string): Sql {
  return new Sql((dialect) => dialect.identifier(name));
}

/** A table or view of our schema. */
export function table(name: string): Sql {
  return new Sql((dialect) => dialect.table(name));
}

export function text(value: string): Sql {
  return new Sql((dialect) => dialect.text(value));
}

export function list(parts: readonly Sql[], separator = ', '): Sql {
  return new Sql((dialect) => parts.map((part) => part.render(dialect)).join(separator));
}

/** Puts a comma before each part, to continue a list that already has a member. */
export function commaThen(parts: readonly Sql[]): Sql {
  return list(
    parts.map((part) => sql`, ${part}`),
    '',
  );
}

/** A select list in which each value is named by its key. */
export function named(columns: Record<string, Sql>): Sql {
  return list(Object.entries(columns).map(([name, value]) => sql`${value} as ${raw(name)}`));
}

export function allOf(conditions: readonly Sql[]): Sql {
  return conditions.length ? sql`(${list(conditions, ' and ')})` : sql`true`;
}

export function anyOf(conditions: readonly Sql[]): Sql {
  return conditions.length ? sql`(${list(conditions, ' or ')})` : sql`false`;
}

export function unionAll(queries: readonly Sql[]): Sql {
  return asQuery(list(queries, '\n    union all '));
}
