/** The fastest way to read CSV: DuckDB parses the types as it reads. See index.ts for the other two. */
import { RirekiError } from '../../../model/errors.ts';
import { type ColumnType, decimal, digitsOf, isDecimal } from '../../../model/types.ts';
import { cast } from '../../../sql/expressions.ts';
import { raw } from '../../../sql/fragment.ts';
import type { ColumnRequest, TypedRows } from '../../delivery.ts';
import { chosenType } from '../../typing/choice.ts';
import { typedDelivery } from '../../typing/index.ts';
import { SHORT_DIGITS } from '../../typing/numbers.ts';
import { knownType, textOfColumn } from '../../typing/parsing.ts';
import { type SourceColumn, textColumn } from '../../typing/relation.ts';
import { usualShapes } from '../../typing/sample-types.ts';
import { type CsvFile, scanOf } from './file.ts';
import { isRegular, mayBeRegular, mayQuoteEverything } from './regular.ts';
import { isQuoted, unquoted } from './rows.ts';

/** A type that DuckDB's CSV reader can parse, and a pattern of the fields that it is sure to parse exactly. */
interface Form {
  type: ColumnType;
  /** DuckDB's name for the type. */
  native: string;
  /** Text needs no pattern. */
  pattern?: string;
}

const DATE = String.raw`[1-9]\d\d\d-\d\d-\d\d`;

function formOf(type: ColumnType, zone: string): Form | undefined {
  const form = (native: string, pattern: string) => ({ type, native, pattern });
  if (type === 'text') return { type, native: 'varchar' };
  if (type === 'unknown') return form('varchar', '');
  if (type === 'integer') return form('bigint', String.raw`-?[1-9]\d{0,17}|0`);
  if (type === 'float') return form('double', String.raw`-?\d{1,8}(?:\.\d{1,9})?`);
  if (type === 'boolean') return form('boolean', 'true|false|True|False|TRUE|FALSE');
  if (type === 'date') return form('date', DATE);
  if (type === 'timestamp') {
    return form('timestamp', String.raw`${DATE}[ T]\d\d:\d\d:\d\d(?:\.\d{1,6})?${zone === 'UTC' ? 'Z?' : ''}`);
  }
  if (!isDecimal(type)) return undefined;
  const { precision, scale } = digitsOf(type);
  const whole = Math.min(precision, SHORT_DIGITS) - scale;
  if (whole < 1) return undefined;
  const fraction = scale ? String.raw`(?:\.\d{1,${scale}})?` : '';
  return form(decimal(whole + scale, scale), String.raw`-?(?:[1-9]\d{0,${whole - 1}}|0)${fraction}`);
}

/** The form in which a requested column can be read, if its first values all match it. */
function formFor(request: ColumnRequest, fields: string[], zone: string): Form | undefined {
  const { null_values: nulls = [], date_format: format, time_unit: unit, decimal: mark } = request.text;
  const column = textOfColumn(request, textColumn(request.name, ''), zone);
  const values = fields.filter(Boolean);
  const shapes = knownType(request) ? undefined : usualShapes(values.map(unquoted), column);
  const type = knownType(request) ?? (shapes && chosenType(column, shapes));
  const form = type && !format && !unit && mark !== ',' ? formOf(type, zone) : undefined;
  if (form?.pattern === undefined) return nulls.length && !knownType(request) ? undefined : form;
  const fits = new RegExp(`^(?:${form.pattern})$`);
  return values.every((value) => fits.test(value)) && !nulls.some((value) => fits.test(value)) ? form : undefined;
}

function columnOf(name: string, place: number, form?: Form): SourceColumn {
  const column = textColumn(name, `c${place}`);
  if (!form) return column;
  return {
    ...column,
    type: form.type,
    nativeType: form.type,
    infers: undefined,
    read: (value) => cast(value, form.type),
  };
}

/**
 * Lets DuckDB parse the types as it reads, which is the fastest way. Meanwhile a pattern checks that every field is one
 * that DuckDB parses exactly. Returns undefined if either fails, and the file must then be read as text.
 */
export async function typedByEngine(file: CsvFile, requests: ColumnRequest[]): Promise<TypedRows | undefined> {
  const { name, home, layout, path } = file;
  const { timezone } = file.reading;
  const { header, grid, sample } = layout;
  const isAllQuoted = sample.every(({ fields }) => grid.places.every((place) => isQuoted(fields[place] ?? '')));
  if (!mayBeRegular(file) || (mayQuoteEverything(layout) && isAllQuoted)) return undefined;
  const forms = header.fields.map((_, place) => {
    const fields = sample.map((row) => row.fields[place] ?? '');
    const wanted = requests.filter((request) => grid.places[request.header] === place);
    const [form, ...others] = wanted.map((request) => formFor(request, fields, timezone));
    return others.every((other) => other?.type === form?.type) ? form : undefined;
  });
  const rows = scanOf(path, layout, {
    columns: forms.map((form, place) => raw(`c${place}: '${form?.native ?? 'varchar'}'`)),
  });
  const columns = grid.places.map((place, at) => columnOf(grid.names[at] ?? '', place, forms[place]));
  const [typed, isProved] = await Promise.allSettled([
    typedDelivery({ name, home, rows, columns, isCostly: true }, { timezone }).select(requests),
    isRegular(
      file,
      forms.map((form) => form?.pattern),
    ),
  ]);
  if (typed.status === 'rejected' && (!(typed.reason instanceof RirekiError) || typed.reason.code === 'cancelled'))
    throw typed.reason;
  return typed.status === 'fulfilled' && isProved.status === 'fulfilled' && isProved.value ? typed.value : undefined;
}
