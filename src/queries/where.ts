import { RirekiError } from '../model/errors.ts';
import { list, raw, Sql, sql, step } from '../sql/fragment.ts';
import { bare, tokensOf } from '../sql/text/users-sql.ts';
import { type Report, shownNames, storableNames } from './report.ts';

/** Refuses text that would end the condition, or the statement, and go on with something else. */
function checkCondition(condition: string): void {
  const words = tokensOf(condition).map(({ word }) => word);
  let depth = 0;
  const closesTooMuch = words.some((word) => {
    depth += Number(word === '(') - Number(word === ')');
    return depth < 0;
  });
  if (words.length && words[0] !== 'where' && !closesTooMuch && depth === 0 && !words.includes(';')) return;
  throw new RirekiError(
    'usage',
    `--where takes one SQL condition, such as "price > 10", with balanced parentheses, no semicolon and no leading WHERE.`,
  );
}

/** The rows of a report that meet the user's SQL condition, which names the columns as the result shows them. */
export function meetingCondition(report: Report, condition: string | undefined): Report {
  if (condition === undefined) return report;
  checkCondition(condition);
  const { rows, columns, order } = report;
  /** Spells each column, given its quoted name as shown. */
  const eachColumn = (spell: (name: string, at: number) => string) =>
    new Sql((dialect) =>
      storableNames(shownNames(columns), dialect)
        .map((name, at) => spell(dialect.identifier(name), at))
        .join(', '),
    );
  const sortKeys = order.map((_, at) => `rireki_order_${at}`);
  const named = step(
    'result',
    sql`select ${list([
      eachColumn((name, at) => `unfiltered.${columns[at]?.slot} as ${name}`),
      ...order.map((slot, at) => raw(`unfiltered.${slot} as ${sortKeys[at]}`)),
    ])}
    from ${step('unfiltered', rows)} as unfiltered`,
  );
  // New slots are used, because some engines would let the condition mistake an old one for a column of that name.
  const renamed = columns.map((column, at) => ({ ...column, slot: `rireki_column_${at}` }));
  return {
    ...report,
    rows: sql`
      select ${list([eachColumn((name, at) => `result.${name} as ${renamed[at]?.slot}`), ...sortKeys.map(raw)])}
      from ${named} as result where (${bare(condition)})`,
    columns: renamed,
    order: sortKeys,
    hasUsersSql: true,
  };
}
