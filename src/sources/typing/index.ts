/**
 * Gives a source's columns the types that a load asks for. A column that has a type at its source is converted
 * (typed-columns.ts), and a column of text is parsed (text-columns.ts). Neither may change a value.
 */
import { RirekiError, required } from '../../model/errors.ts';
import { counted, grouped } from '../../model/words.ts';
import { list, raw, sql } from '../../sql/fragment.ts';
import type { ColumnRequest, Delivery, Reading, TypedRows } from '../delivery.ts';
import type { TextColumn } from './parsing.ts';
import type { Relation } from './relation.ts';
import { type ParseAttempt, parsedOrFailing, withParsedTypes } from './text-columns.ts';
import { withinTimeRange } from './time-range.ts';
import { checkFirstRows, checkTyped, planColumn, type TypedColumn, unlessEmpty } from './typed-columns.ts';

export type { Relation, SourceColumn } from './relation.ts';

export const MAX_COLUMNS = 2000;

export function refuseIfTooWide(name: string, columns: number): void {
  if (columns <= MAX_COLUMNS) return;
  throw new RirekiError(
    'limit',
    `${name} has ${counted(columns, 'column')} or more, and the limit is ${grouped(MAX_COLUMNS)}. Export fewer columns.`,
  );
}

const isTyped = (column: TypedColumn | TextColumn): column is TypedColumn => 'conversion' in column;

function typedRows(relation: Relation, columns: (TypedColumn | TextColumn)[], attempt: ParseAttempt): TypedRows {
  const results = columns.map((column) => {
    if (isTyped(column)) return column.conversion;
    const type = attempt.types.get(column) ?? 'text';
    return { type, value: parsedOrFailing(column, type, attempt) };
  });
  const selected = results.map(({ value }, at) => sql`${value} as ${raw(`c${at}`)}`);
  return {
    rows: sql`select ${list(selected)} from (${relation.rows}) as delivered`,
    columns: results.map(({ type }, at) => {
      const { source } = required(columns[at], 'a column');
      const rowGroups = type === source.type ? source.rowGroups : undefined;
      return { type, zoneAware: source.type === 'timestamptz', rowGroups };
    }),
  };
}

async function typedColumns(relation: Relation, requests: ColumnRequest[], zone: string): Promise<TypedRows> {
  const columns = requests
    .map((request) => planColumn(relation, request, zone))
    .map((column) => (relation.guessesTypes && isTyped(column) ? unlessEmpty(column) : column));
  if (relation.guessesTypes) await checkFirstRows(relation, columns.filter(isTyped));
  await checkTyped(relation, columns.filter(isTyped), zone);
  const texts = columns.filter((column): column is TextColumn => !isTyped(column));
  if (!texts.length && !relation.isCostly) return typedRows(relation, columns, { types: new Map(), isQuick: true });
  return withParsedTypes(relation, texts, async (attempt) => {
    const typed = typedRows(relation, columns, attempt);
    const workTable = relation.home.stage('typed', typed.rows);
    const { scratch } = relation.home;
    // A value that does not fit must fail within the attempt. Only the embedded engine parses text.
    await scratch?.fillWorkTables();
    return {
      rows: sql`select * from ${workTable}`,
      columns: typed.columns.map((column, at) => ({
        ...column,
        rowGroups: scratch?.rowGroupsOf(workTable, raw(`c${at}`)),
      })),
    };
  });
}

async function select(relation: Relation, requests: ColumnRequest[], zone: string): Promise<TypedRows> {
  const typed = await typedColumns(relation, requests, zone);
  if (!requests.some(({ datesRows }) => datesRows)) return typed;
  const selected = typed.columns.map(({ type }, at) => {
    const name = raw(`c${at}`);
    return requests[at]?.datesRows ? sql`${withinTimeRange(name, type, zone)} as ${name}` : name;
  });
  return { ...typed, rows: sql`select ${list(selected)} from (${typed.rows}) as typed` };
}

/** Gives a relation's columns the types that a load asks for. The rows are copied only if text must be parsed. */
export function typedDelivery(relation: Relation, { timezone }: Pick<Reading, 'timezone'>): Delivery {
  refuseIfTooWide(relation.name, relation.columns.length);
  return {
    headers: relation.columns.map(({ name }) => name),
    home: relation.home,
    snapshotTime: relation.snapshotTime,
    select: (requests) => select(relation, requests, timezone),
  };
}
