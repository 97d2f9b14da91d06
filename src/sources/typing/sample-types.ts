/**
 * Finds the shapes of a file's first rows in JavaScript, because planning the SQL of `scanTypes` takes longer than a
 * small load. It knows only the usual forms, and a test holds it to the same answers as that SQL.
 */
import type { Workspace } from '../../sql/engine.ts';
import { list, raw, type Sql, sql } from '../../sql/fragment.ts';
import { allRows } from '../../sql/results.ts';
import { expectsTimes, type TextColumn } from './parsing.ts';
import { isWritten, TOTAL } from './patterns.ts';
import { scanTypes } from './scan-types.ts';
import type { ColumnShapes, TextShape } from './shapes.ts';

const SAMPLE_ROWS = 200;

const NUMBER = /^-?(?:0|([1-9]\d{0,17}))(?:\.(\d+))?$/;
const TIME = /^\d{4}[-/]\d\d?[-/]\d\d?(?:[T ](\d\d?:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d(?::?\d\d)?)?)?$/;
const WORD = /^(?!jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|true|false|nan|inf)\p{L}|^\D*$/iu;

/** The shape of a text, or undefined if it is not in one of the usual forms. */
function usualShape(value: string, column: TextColumn): TextShape | undefined {
  const { date_format: format, decimal: mark } = column.request.text;
  if (/^(?:true|false)$/i.test(value.trim())) return 'boolean';
  if (/^\s*(?:|nan|[-+]?inf(?:inity)?)\s*$/i.test(value)) return undefined;
  if (isWritten(value, TOTAL)) return 'total';
  if (WORD.test(value)) return format && /\d/.test(value) ? undefined : 'other';
  if (NUMBER.test(value) && !expectsTimes(column) && value !== '-0') {
    if (!value.includes('.')) return 'integer';
    return mark === ',' ? undefined : /\.0+$/.test(value) ? 'round' : 'fraction';
  }
  const time = format ? null : TIME.exec(value);
  if (!time) return undefined;
  return time[2] ? 'moment' : time[1] ? 'time' : 'date';
}

/** The shapes of some texts, or undefined if one is in an unusual form that could matter. */
export function usualShapes(values: string[], column: TextColumn): ColumnShapes | undefined {
  const shapes = new Set(values.map((value) => usualShape(value, column)));
  if (shapes.has('other') && !expectsTimes(column)) return { shapes: new Set(['other']), whole: 0, scale: 0 };
  if (shapes.has(undefined)) return undefined;
  const numbers = values.map((value) => NUMBER.exec(value) ?? []);
  return {
    shapes: shapes as Set<TextShape>,
    whole: Math.max(0, ...numbers.map(([, whole = '']) => whole.length)),
    scale: Math.max(0, ...numbers.map(([, , fraction = '']) => fraction.replace(/0+$/, '').length)),
  };
}

/** The shapes of each column's first rows. Only the columns with unusual forms are left to SQL. */
export async function sampleTypes(
  home: Workspace,
  rows: Sql,
  columns: TextColumn[],
): Promise<Map<TextColumn, ColumnShapes>> {
  const found = new Map<TextColumn, ColumnShapes>();
  if (!columns.length) return found;
  const sample = sql`select * from (${rows}) as delivered limit ${SAMPLE_ROWS}`;
  const selected = columns.map(({ value }, at) => sql`left(${value}, 100) as ${raw(`c${at}`)}`);
  const texts = await allRows(home, sql`select ${list(selected)} from (${sample}) as sampled`);
  for (const [at, column] of columns.entries()) {
    const values = texts.flatMap((row) => row[`c${at}`] ?? []);
    const shapes = usualShapes(values, column);
    if (shapes) found.set(column, shapes);
  }
  const unusual = columns.filter((column) => !found.has(column));
  return new Map([...found, ...(await scanTypes(home, sample, unusual))]);
}
