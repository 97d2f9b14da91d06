import type { Column, Definition } from '../../model/definition.ts';
import { RirekiError } from '../../model/errors.ts';
import { type ColumnType, isExact, losesWholeDigits, wholeDigitsOf } from '../../model/types.ts';
import { declaring } from '../../model/words.ts';
import type { Workspace } from '../../sql/engine.ts';
import { asText, literal } from '../../sql/expressions.ts';
import { identifier, sql, table } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { satellitesOf } from '../schema/satellites.ts';
import { historySpec } from '../schema/tables.ts';

/** A stored value of the column that has more than `digits` digits before its decimal point. */
async function tooLarge(workspace: Workspace, stored: Definition, column: Column, digits: number) {
  const satellite = satellitesOf(stored).find(({ fields }) => fields.some(({ name }) => name === column.name));
  const holder = table(satellite?.table ?? historySpec(stored).name);
  const value = identifier(satellite ? column.vaultName : column.historyName);
  const limit = literal(`1${'0'.repeat(digits)}`, column.type);
  const [row] = await allRows(
    workspace,
    sql`select ${asText(value, column.type)} as found from ${holder} where ${value} >= ${limit} or ${value} <= -${limit} limit 1`,
  );
  return row?.found;
}

/**
 * A decimal has at most 38 digits, so one that needs many after its point must give up some before it. This refuses
 * such a change if a stored value needs them. It reads nothing for any other change of type.
 */
export async function checkWidening(
  workspace: Workspace,
  stored: Definition | undefined,
  columns: { name: string; type: ColumnType }[],
): Promise<void> {
  const types = new Map(columns.map(({ name, type }) => [name, type]));
  for (const column of stored?.columns ?? []) {
    const { name } = column;
    const type = types.get(name) ?? column.type;
    if (!stored || !isExact(type) || !losesWholeDigits(column.type, type)) continue;
    const found = await tooLarge(workspace, stored, column, wholeDigitsOf(type));
    if (!found) continue;
    const asFloats = `If the values are computed, keep them as floats, with about 16 digits, with ${declaring(name, 'float')}. `;
    throw new RirekiError(
      'bad_value',
      `column ${name} would have to become ${type}, which cannot hold its stored value ${found}. ${column.role === 'key' ? '' : asFloats}To keep every digit, use ${declaring(name, 'text')}.`,
      { column: name },
    );
  }
}
