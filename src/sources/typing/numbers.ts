/** The SQL that recognises numbers in text, and parses them without losing a digit. */
import { type ColumnType, type DecimalType, digitsOf } from '../../model/types.ts';
import { list, nothing, raw, type Sql, sql, text } from '../../sql/fragment.ts';
import { fits, replaced, trimmed } from './patterns.ts';

/** The embedded engine holds decimals up to this precision in 64 bits, and parses longer ones 100 times slower. */
export const SHORT_DIGITS = 18;
/** The most digits that a program prints of a float. */
export const FLOAT_DIGITS = 17;

const SPACES = '\u00a0\u202f';
/** Swedish, Finnish and Norwegian spreadsheets write this instead of a hyphen. */
const MINUS_SIGN = '\u2212';
const WHOLE = String.raw`(?:0|[1-9]\d*)`;
/** `007` and `1E5` are more often codes than numbers. `1.0E7` and `1e+20` are how programs print floats. */
export const NUMBER = String.raw`[-+]?(?:${WHOLE}(?:\.\d+(?:[eE][-+]?\d{1,3})?)?|\.\d+|[1-9][eE][-+]\d{1,3})`;
/** `+819012345678`, and `+81.9012345678` as domain registries write it. */
const TELEPHONE = String.raw`\+[1-9](?:\d{9,}|\d{0,2}\.\d{9,})`;
/** Excel saves an integer of 12 digits or more as `1.23457E+11`, and the other digits are lost. */
export const SPREADSHEET_ROUNDED = String.raw`-?[1-9](?:\.\d{1,5})?E\+(?:1[1-9]|[2-9]\d)`;
const LENIENT = String.raw`[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?`;
const NOT_FINITE = '(?i:nan|[-+]?inf(?:inity)?)';
/** A number that needs the `decimal` setting: `1,234.5`, `1.234,5`, `1,5`, `1,2105E+03`. */
export const MARKED = String.raw`[-+${MINUS_SIGN}]?(?:[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?|(?:${WHOLE}|[1-9]\d{0,2}(?:[. ${SPACES}]\d{3})+),\d+(?:[eE][-+]\d{1,3})?)`;

/** How a column writes its numbers. */
export interface Notation {
  mark?: '.' | ',';
  /** Whether the column is known to hold numbers, so that `007` and `1E5` are numbers too. */
  isLenient: boolean;
  /** True of a row whose text a program wrote from a number, as in JSON. */
  isNumber?: Sql;
  /** Patterns for texts that look like numbers, but are not taken for numbers in this column. */
  excluded: string[];
}

/**
 * What an undeclared column does not take for a number. `type` is the one that it is being parsed as. If that is
 * only guessed from the first rows, `+81` must fail as an integer, so that all rows get to decide whether it is a code.
 */
export function excludedFrom(type: ColumnType | undefined, { isNew = false, isGuess = false }): string[] {
  return [
    ...(isNew ? [TELEPHONE] : []),
    ...(type === 'integer' ? [SPREADSHEET_ROUNDED] : []),
    ...(type === 'integer' && isGuess ? [String.raw`\+\d+`] : []),
  ];
}

function withoutMarks(value: Sql, mark: Notation['mark']): Sql {
  if (!mark) return value;
  const groups = `[${mark === '.' ? ',' : '.'} '’${SPACES}]`;
  const grouped = String.raw`[-+]?[1-9]\d{0,2}(?:${groups}\d{2,3})*${groups}\d{3}(?:[${mark}]\d+)?`;
  const ungrouped = sql`case when ${fits(value, grouped)} then regexp_replace(${value}, ${text(groups)}, '', 'g') else ${value} end`;
  // The marks are swapped, so that a stray point becomes a comma and the text is refused.
  return mark === '.' ? ungrouped : sql`translate(${ungrouped}, ',.', '.,')`;
}

/** The text as a number that SQL can read, or null if it is not a number. */
export function numberText(value: Sql, { mark, isLenient, isNumber, excluded }: Notation): Sql {
  const bare = withoutMarks(sql`replace(${trimmed(value)}, ${text(MINUS_SIGN)}, '-')`, mark);
  const unlessExcluded =
    excluded.length && !isLenient ? sql`when ${fits(bare, excluded.join('|'))} then null` : nothing;
  const typed = sql`case ${unlessExcluded} when ${fits(bare, isLenient ? LENIENT : NUMBER)} then ${bare} end`;
  return isNumber ? sql`case when ${isNumber} and ${fits(value, LENIENT)} then ${value} else ${typed} end` : typed;
}

const part = (number: Sql, pattern: string) => sql`regexp_extract(${number}, ${text(pattern)}, 1)`;
const exponent = (number: Sql) => sql`coalesce(try_cast(${part(number, '[eE](.+)')} as integer), 0)`;

/** Counts the digits before the point of a `numberText`. */
export function wholeDigits(number: Sql): Sql {
  return sql`(strlen(${part(number, String.raw`^[-+]?0*(\d*)`)}) + ${exponent(number)})`;
}

/** Counts the digits after the point of a `numberText`, without trailing zeros. */
export function neededScale(number: Sql): Sql {
  return sql`(strlen(rtrim(${part(number, String.raw`\.(\d*)`)}, '0')) - ${exponent(number)})`;
}

/** Counts the digits of a `numberText`, without leading and trailing zeros. */
export function significantDigits(number: Sql): Sql {
  return sql`strlen(trim(regexp_replace(${replaced(number, ['[eE].*', ''])}, '\\D', '', 'g'), '0'))`;
}

/** Reads a long decimal as an integer times a power of ten where it can, which is far quicker than a cast. */
function decimalOf(number: Sql, type: DecimalType): Sql {
  const { precision, scale } = digitsOf(type);
  const direct = sql`try_cast(${number} as ${raw(type)})`;
  if (precision <= SHORT_DIGITS) return direct;
  const units = Array.from({ length: scale + 1 }, (_, places) => text(places ? `0.${'1'.padStart(places, '0')}` : '1'));
  const places = sql`(strlen(split_part(${number}, '.', 2)))`;
  const unit = sql`cast([${list(units)}] as decimal(38, ${scale})[])[${places} + 1]`;
  const digits = sql`try_cast(replace(${number}, '.', '') as bigint)`;
  return sql`coalesce(cast(${digits} * ${unit} as ${raw(type)}), ${direct})`;
}

/** A fast parser for plain digits with at most a decimal mark. It gives null for other text, and if the type is too small. */
export function usualExact(value: Sql, type: 'integer' | DecimalType, { mark = '.' }: Notation): Sql {
  if (type === 'integer') return plainInteger(value);
  const { precision, scale } = digitsOf(type);
  const whole = precision > scale ? String.raw`(?:0|[1-9]\d{0,${precision - scale - 1}})` : '0';
  const fraction = scale ? String.raw`(?:[${mark}]\d{1,${scale}})?` : '';
  const pointed = mark === '.' ? value : sql`replace(${value}, ',', '.')`;
  return sql`case when ${fits(value, `-?${whole}${fraction}`)} then ${decimalOf(pointed, type)} end`;
}

/** The general parser. It gives null if the text is not a number, or if the type would lose one of its digits. */
export function parsedExact(value: Sql, type: 'integer' | DecimalType, notation: Notation): Sql {
  const { precision, scale } = digitsOf(type);
  const number = numberText(value, notation);
  return sql`case when ${neededScale(number)} <= ${scale} and ${wholeDigits(number)} <= ${precision - scale}
    then try_cast(${number} as ${raw(type === 'integer' ? 'bigint' : type)}) end`;
}

/** Parses an integer of 64 bits that is written in its shortest form. It gives null for `007`, `+7` and `7.0`. */
export function plainInteger(value: Sql): Sql {
  const integer = sql`try_cast(${value} as bigint)`;
  return sql`case when cast(${integer} as varchar) = ${value} then ${integer} end`;
}

/** A fast parser for numbers that are so short that a float is sure to hold them. It gives null for other text. */
export function usualFloat(value: Sql, { mark }: Notation): Sql {
  const pattern = mark === ',' ? String.raw`-?\d{1,15}` : String.raw`-?\d{1,8}(?:\.\d{1,9})?`;
  return sql`case when ${fits(value, pattern)} then try_cast(${value} as double) end`;
}

/** Unless the user chose the type, a number with more digits than a float prints is refused. */
export function parsedFloat(value: Sql, notation: Notation, isDeclared: boolean): Sql {
  const number = numberText(value, { ...notation, isLenient: true });
  const float = sql`try_cast(${number} as double)`;
  const digits = significantDigits(number);
  const isExact = sql`case when ${fits(number, String.raw`-?\d{16,17}`)}
    then try_cast(${float} as bigint) = try_cast(${number} as bigint) else ${digits} <= ${FLOAT_DIGITS} and (${float} <> 0 or ${digits} = 0) end`;
  return sql`case when ${fits(trimmed(value), NOT_FINITE)} then try_cast(${trimmed(value)} as double)
    when isfinite(${float}) and ${isDeclared ? sql`true` : isExact} then ${float} end`;
}
