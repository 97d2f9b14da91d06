// BigQuery bills only the columns that a statement's result depends on. ZetaSQL's tree also lists those that a subquery
// or a WITH entry selects and nothing reads, so this follows each column back from where it is used.
import type { Message } from './zetasql.ts';

/** Stands for the statement itself, which needs its output and whatever it filters, joins, groups or sorts by. */
const STATEMENT = 'statement';
const NOT_USES = ['signature', 'type', 'columnList', 'parameterList', 'target'];
const COMPUTED_ON_DEMAND = ['exprList', 'aggregateList', 'analyticFunctionList'];

/** The columns that a scan gives. They are in the base of its node, however many kinds lie between. */
function outputOf(scan: Message): string[] {
  const inner = scan.parent ?? Object.entries(scan).find(([key]) => key.endsWith('Node'))?.[1];
  return inner ? outputOf(inner) : (scan.columnList ?? []).map(({ columnId }: Message) => columnId);
}

/** The ids of the columns that a resolved statement really reads. */
export function columnsUsed(statement: Message): Set<string> {
  const needs = new Map<string, string[]>();
  const entries = new Map<string, string[]>();
  const add = (user: string, ...ids: string[]) => needs.set(user, [...(needs.get(user) ?? []), ...ids]);

  function visit(key: string, node: Message, user: string): void {
    if (typeof node !== 'object' || node === null || node instanceof Uint8Array || NOT_USES.includes(key)) return;
    if (Array.isArray(node)) {
      for (const item of node) visit(key, item, COMPUTED_ON_DEMAND.includes(key) ? item.column.columnId : user);
      return;
    }
    if (key === 'resolvedColumnRefNode') add(user, node.column.columnId);
    if (key === 'queryOutputColumnList') add(user, node.columnId);
    // A statement's output column wraps a column. That of a set operation's input is the column itself.
    if (key === 'outputColumnList' && node.column) add(user, node.column.columnId);
    if (key === 'withEntryList') entries.set(node.withQueryName, outputOf(node.withSubquery));
    if (key === 'resolvedSubqueryExprNode' && node.subqueryType !== 'EXISTS') add(user, ...outputOf(node.subquery));
    if (key === 'resolvedWithRefScanNode') {
      for (const [at, id] of outputOf(node).entries()) add(id, (entries.get(node.withQueryName) as string[])[at]);
    }
    if (key === 'resolvedSetOperationScanNode') {
      const comparesRows = (node.opType ?? 'UNION_ALL') !== 'UNION_ALL';
      for (const [at, id] of outputOf(node).entries()) {
        for (const input of node.inputItemList) add(comparesRows ? user : id, input.outputColumnList[at].columnId);
      }
    }
    for (const [name, child] of Object.entries(node)) visit(name, child, user);
  }

  visit('', statement, STATEMENT);
  const used = new Set([STATEMENT]);
  for (const user of used) for (const id of needs.get(user) ?? []) used.add(id);
  return used;
}
