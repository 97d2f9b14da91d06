/** The messages for values and columns that cannot be read. Each names a remedy. */
import { RirekiError } from '../../model/errors.ts';
import { type ColumnType, isDecimal, isNumber, isTime } from '../../model/types.ts';
import { declaring, quoted } from '../../model/words.ts';
import type { ColumnRequest } from '../delivery.ts';
import { MARKED, NUMBER, SPREADSHEET_ROUNDED } from './numbers.ts';
import { isWritten, TOTAL } from './patterns.ts';
import { UNCLEAR_DATE } from './times.ts';

const AS_NULL = 'If it stands for no value, list it in null_values (--null-values)';

function orAsText({ name, role }: ColumnRequest): string {
  return role === 'time' ? '.' : `, or keep the column as text with ${declaring(name, 'text')}.`;
}

/** The formats under which a date such as `26.02.2020` exists. */
function dateFormatsFor(value: string): string[] {
  const [, first = '', mark = '/', second = '', last = ''] = /^\s*(\d+)(\D)(\d+)\D(\d+)/.exec(value) ?? [];
  const years = 'Y'.repeat(last.length);
  const exists = (year: string, month: string, day: string) =>
    Number(month) <= 12 &&
    new Date(Date.UTC(Number(year), Number(month) - 1, Number(day))).getUTCMonth() === +month - 1;
  const formats = [
    exists(last, second, first) && ['DD', 'MM', years],
    exists(last, first, second) && ['MM', 'DD', years],
    last.length === 2 && first.length === 2 && exists(first, second, last) && ['YY', 'MM', 'DD'],
  ];
  return formats.flatMap((parts) => (parts ? parts.join(mark) : []));
}

function unclearDate(request: ColumnRequest, value: string): string {
  const { date_format: format } = request.text;
  const formats = dateFormatsFor(value);
  if (!formats.length) return `is not a date that exists. Correct it. ${AS_NULL}${orAsText(request)}`;
  const why = formats.length > 1 ? 'whose day and month could be in either order' : 'that does not start with its year';
  const cause = format ? `does not fit the date_format ${format}` : `is a date ${why}`;
  return `${cause}. Set date_format (--date-format) to ${formats.join(' or ')}${orAsText(request)}`;
}

/** Why the value cannot be read without a setting, if that is so. */
function missingSetting(request: ColumnRequest, value: string, type?: ColumnType): string | undefined {
  const { decimal: mark, time_unit: unit } = request.text;
  if ((!type || isTime(type)) && isWritten(value, UNCLEAR_DATE)) return unclearDate(request, value);
  const isCount = isWritten(value, String.raw`-?\d+(\.\d+)?`) && !isWritten(value, String.raw`[12]\d{7}`);
  if (type && isTime(type) && isCount) {
    if (!unit && isWritten(value, String.raw`\d{5}(\.\d+)?`)) {
      return "looks like a spreadsheet's count of days. Format the column as dates there, and save it again.";
    }
    const cause = unit ? `is out of range in the time_unit ${unit}` : 'is a number, not a time';
    return `${cause}. If it counts from 1970, set time_unit (--time-unit) to s, ms, us or ns.`;
  }
  const hasOtherMark = isWritten(value, MARKED) || (mark === ',' && isWritten(value, String.raw`[-+\d.]*\.\d+`));
  if ((!type || isNumber(type)) && hasOtherMark) {
    const cause = mark ? `does not fit the decimal mark "${mark}"` : 'has a comma that may mark decimals or thousands';
    return `${cause}. Set decimal (--decimal) to "," for 1.234,5 or to "." for 1,234.5${orAsText(request)}`;
  }
  return undefined;
}

function misfitKey(request: ColumnRequest, value: string): string {
  const cause =
    request.type === 'integer'
      ? 'is not written as the stored keys are'
      : 'is an integer written as a float, and as text it would be another key than the same integer written plainly';
  const remedy = isWritten(value, NUMBER)
    ? `Read such keys as numbers with ${declaring(request.name, 'integer')}`
    : 'Correct it';
  return `${cause}. ${remedy}${orAsText(request)}`;
}

function misfitNumber(request: ColumnRequest, value: string, type: ColumnType): string {
  const { name, declared, role } = request;
  if (type === 'integer' && !declared && isWritten(value, SPREADSHEET_ROUNDED)) {
    return `looks like a long number that a spreadsheet has rounded. Export it with every digit, or accept it as it is with ${declaring(name, 'integer')}.`;
  }
  if (role !== 'value')
    return `does not fit ${type}. ${declared ? 'Declare a wider type' : 'Correct it'}${orAsText(request)}`;
  const asFloats = `keep the column as floats, with about 16 digits, with ${declaring(name, 'float')}`;
  if (!/\d/.test(value)) return `does not fit ${type}. ${AS_NULL}. Otherwise ${asFloats}.`;
  if (declared) return `does not fit ${type}. Declare a wider type, or ${asFloats}.`;
  return `does not fit ${type}, and no decimal of 38 digits holds all the column's values. If they are computed, ${asFloats}. To keep every digit, use ${declaring(name, 'text')}.`;
}

function misfitTime(request: ColumnRequest, value: string, type: ColumnType): string {
  if (type === 'date' && /:\d\d/.test(value)) {
    return `is not a date alone. To keep times of day, use ${declaring(request.name, 'timestamp')}${orAsText(request)}`;
  }
  if (type === 'timestamp' && /^\d{4}-\d\d-\d\d.*:\d\d(\.\d+)?(Z|[+-]\d\d(:?\d\d)?)$/.test(value)) {
    return `is not a valid time, or falls in an hour that the clocks show twice. To keep its offset, use ${declaring(request.name, 'timestamptz')}.`;
  }
  return `is not a ${type === 'date' ? 'date' : 'time'} that can be read. Write it as 2024-01-02 09:00:00, or describe it with date_format (--date-format). ${AS_NULL}${orAsText(request)}`;
}

function misfit(request: ColumnRequest, value: string, type: ColumnType): string {
  if (request.role === 'key' && isWritten(value, TOTAL)) {
    return `looks like a row of totals. Remove that row, leave it out with --footer 1${orAsText(request)}`;
  }
  if (request.role === 'key' && type === 'integer' && !request.declared) return misfitKey(request, value);
  if ((type === 'integer' || isDecimal(type)) && isWritten(value, `${NUMBER}|NaN|-?Infinity`)) {
    return misfitNumber(request, value, type);
  }
  if (isTime(type)) return misfitTime(request, value, type);
  const wanted = request.role === 'sequence' && !request.type ? 'a number or a time' : `of the column's type, ${type}`;
  return `is not ${wanted}. ${AS_NULL}${orAsText(request)}`;
}

/** The error for a value that `type` cannot hold. With no type, it is for a value that could be read in two ways. */
export function badValue(place: string, request: ColumnRequest, value: string, type?: ColumnType): RirekiError {
  const unclear = missingSetting(request, value, type);
  const reason = unclear ?? misfit(request, value, type ?? 'text');
  return new RirekiError(
    unclear ? 'bad_input' : 'bad_value',
    `${place}, column ${request.name}: ${quoted(value)} ${reason}`,
    { column: request.name },
  );
}

/** The error for a column of another database whose type cannot be converted there. */
export function badColumn(place: string, request: ColumnRequest, nativeType: string, wanted?: string): RirekiError {
  const cause = wanted ? `but ${wanted} is needed` : 'whose values cannot be kept exactly';
  return new RirekiError(
    'bad_value',
    `${place}: column ${request.name} has the type ${nativeType}, ${cause}. Cast it in a query (query:SQL)${request.role === 'value' ? ', or leave it out with ignore' : ''}.`,
    { column: request.name },
  );
}
