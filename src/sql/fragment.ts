import type { Dialect } from './dialect.ts';

/** A piece of SQL that any dialect can spell. Text gets in only as an identifier or a literal. */
export class Sql {
  readonly render: (dialect: Dialect) => string;

  constructor(render: (dialect: Dialect) => string) {
    this.render = render;
  }
}

export function sql(strings: TemplateStringsArray, ...parts: (Sql | number)[]): Sql {
  return new Sql((dialect) =>
    strings.reduce((text, string, index) => {
      const part = parts[index - 1];
      return text + (part instanceof Sql ? part.render(dialect) : String(part)) + string;
    }),
  );
}

/** SQL that is ours, or that the user gave as SQL. Never for a name or a value. */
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

/** Each part after a comma, to go on a list that already has a member. */
export function more(parts: readonly Sql[]): Sql {
  return list(
    parts.map((part) => sql`, ${part}`),
    '',
  );
}

/** Each value as the column that its key names. */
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
  return list(queries, '\n    union all ');
}
