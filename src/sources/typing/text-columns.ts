/** Parses columns of text, in as few passes over the rows as their values allow. */
import { RirekiError } from '../../model/errors.ts';
import type { ColumnType } from '../../model/types.ts';
import { list, type Sql, sql, text } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { chosenType, dependsOnTexts, needsAllRows, needsSetting } from './choice.ts';
import { isFilled, knownType, parsed, parsedIfUsual, type TextColumn } from './parsing.ts';
import { badValue } from './refusals.ts';
import type { Relation } from './relation.ts';
import { sampleTypes } from './sample-types.ts';
import { scanTypes } from './scan-types.ts';

const MISFIT = 'rireki: a value does not fit its type';

type Types = Map<TextColumn, ColumnType>;

/** One try at parsing the columns. */
export interface ParseAttempt {
  types: Types;
  /** Whether to read only the forms that programs write, and fail at any other. */
  isQuick: boolean;
  /** The new columns whose types come from the first rows alone. */
  guessed?: Set<TextColumn>;
}

/** The column's value in its type. The statement fails at the first text that the type cannot hold. */
export function parsedOrFailing(column: TextColumn, type: ColumnType, { isQuick, guessed }: ParseAttempt): Sql {
  if (type === 'text') return column.value;
  const usual = parsedIfUsual(column, type);
  const general = usual && isQuick ? [] : [parsed(column, type, guessed?.has(column))];
  const failing = sql`case when ${isFilled(column, type)} then error(${text(MISFIT)}) end`;
  return sql`case when ${column.value} is not null then coalesce(${list([...(usual ? [usual] : []), ...general, failing])}) end`;
}

async function refusal(relation: Relation, column: TextColumn, value: string, type?: ColumnType) {
  const place = (await relation.locate?.(column.request.header, value)) ?? relation.name;
  return badValue(place, column.request, value, type);
}

/** Sets the types of `columns` from all of their texts. */
async function settleTypes(relation: Relation, columns: TextColumn[], types: Types): Promise<void> {
  for (const [column, found] of await scanTypes(relation.home, relation.rows, columns)) {
    if (needsSetting(column, found)) throw await refusal(relation, column, String(found.unclear));
    types.set(column, chosenType(column, found));
  }
}

/** The types that the columns have already, or that their first rows suggest. */
async function likelyTypes(relation: Relation, columns: TextColumn[]): Promise<Omit<ParseAttempt, 'isQuick'>> {
  const types: Types = new Map(columns.map((column) => [column, knownType(column.request) ?? 'unknown']));
  const untyped = columns.filter((column) => !knownType(column.request));
  const guessed = new Set<TextColumn>();
  for (const [column, sample] of await sampleTypes(relation.home, relation.rows, untyped)) {
    if (needsAllRows(column, sample)) continue;
    types.set(column, chosenType(column, sample));
    guessed.add(column);
  }
  const doubtful = untyped.filter((column) => !guessed.has(column));
  await settleTypes(relation, doubtful, types);
  return { types, guessed };
}

async function firstMisfit(relation: Relation, types: Types): Promise<RirekiError | undefined> {
  for (const [column, type] of types) {
    if (type === 'text') continue;
    const [row] = await allRows(
      relation.home,
      sql`select ${column.value} as written from (${relation.rows}) as delivered
        where case when ${isFilled(column, type)} then coalesce(${parsedIfUsual(column, type) ?? sql`null`}, ${parsed(column, type)}) is null end limit 1`,
    );
    if (row) return refusal(relation, column, String(row.written), type);
  }
  return undefined;
}

const isMisfit = (error: unknown) => error instanceof RirekiError && error.message.includes(MISFIT);

/**
 * Finds the types under which `copy` succeeds. It first tries those that are known or that the first rows suggest, so
 * that the usual delivery is read once. Only if a text does not fit are the types chosen from all rows.
 */
export async function withParsedTypes<T>(
  relation: Relation,
  columns: TextColumn[],
  copy: (attempt: ParseAttempt) => Promise<T>,
): Promise<T> {
  const { types, guessed } = await likelyTypes(relation, columns);
  for (const isQuick of [true, false]) {
    try {
      return await copy({ types, isQuick, guessed });
    } catch (error) {
      if (!isMisfit(error)) throw error;
    }
  }
  const open = columns.filter((column) => dependsOnTexts(column) && types.get(column) !== 'text');
  await settleTypes(relation, open, types);
  try {
    return await copy({ types, isQuick: false });
  } catch (error) {
    throw (isMisfit(error) && (await firstMisfit(relation, types))) || error;
  }
}
