// ZetaSQL's evaluator fails on a DML statement that reads an entry of a WITH clause twice, which is valid GoogleSQL.
// Such a statement is run in two parts: its WITH queries first, and then the statement over their results.
import { is, textOf, tokensOf } from './tokens.ts';
import { call, type Message, scope } from './zetasql.ts';

/** Runs a DML statement, and gives the rows that it changes. */
export async function evaluateModify(sql: string, catalog: Message[], tableContent: Message): Promise<Message[]> {
  try {
    return (await call('EvaluateModify', { sql, ...scope(catalog), tableContent })).content ?? [];
  } catch (error) {
    const tokens = tokensOf(sql);
    const start = tokens.findIndex((token) => is(token, 'with'));
    if (start < 0 || !/Missing name/.test(String(error))) throw error;
    const end = tokens.findIndex(({ depth }, at) => at > start && depth < tokens[start].depth);
    const [query, rest] = end < 0 ? [tokens.slice(start), []] : [tokens.slice(start, end), tokens.slice(end)];
    const { prepared, content } = await call('EvaluateQuery', { sql: textOf(query), ...scope(catalog), tableContent });
    const name = `#with${catalog.length}`;
    const column = prepared.columns.map((each: Message, at: number) => ({
      name: each.name && !each.name.startsWith('$') ? each.name : `f${at}_`,
      type: each.type,
    }));
    return evaluateModify(
      `${textOf(tokens.slice(0, start))} select * from \`${name}\`${textOf(rest)}`,
      [...catalog, { name, column }],
      { ...tableContent, [name]: { tableData: { row: content.tableData?.row ?? [] } } },
    );
  }
}
