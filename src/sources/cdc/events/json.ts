import { list, type Sql, sql, text } from '../../../sql/fragment.ts';

/**
 * The embedded engine reads a fraction as a double, but keeps as written a number that overflows one. So a long
 * fraction is given a huge exponent before it is parsed, and loses it afterwards. Text comes back unharmed too.
 */
const EXPONENT = '+70318264590';
const LONG_FRACTION = String.raw`\d\.\d{7,}|\d{8}\.\d+`;

/** `sign` is a pattern that a document must have to be looked at. */
export function withDigitsKept(document: Sql, sign = LONG_FRACTION): Sql {
  const plain = sql`regexp_replace(${document}, ${text(String.raw`(${LONG_FRACTION})([\s,}\]])`)}, ${text(String.raw`\1e${EXPONENT}\2`)}, 'g')`;
  return sql`case when regexp_matches(${document}, ${text(sign)})
    then regexp_replace(${plain}, ${text(`(${LONG_FRACTION})E-`)}, ${text(String.raw`\1E${EXPONENT}`)}, 'g')
    else ${document} end`;
}

/** The commoner kind of long fraction. It is found four times as fast, since it starts with a fixed character. */
export const MANY_DECIMALS = String.raw`\.\d{7}`;

/** Whether a parsed document may have held the other kind, which has many digits before its point. */
export function hasLargeFraction(parsed: Sql): Sql {
  return sql`regexp_matches(${parsed}, ${text(String.raw`\d{8}\.|\de\+?\d+[,}\]]`)})`;
}

export function asWritten(value: Sql): Sql {
  return sql`case when contains(${value}, ${text(EXPONENT)})
    then replace(replace(${value}, ${text(`e${EXPONENT}`)}, ''), ${text(`E${EXPONENT}`)}, 'E-') else ${value} end`;
}

/** The JSON pointer to a member of an object. */
export function pointerTo(name: string): string {
  return `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

/** A list of the values at these pointers, as text, for the price of one parse. */
export function valuesAt(document: Sql, pointers: string[]): Sql {
  return sql`json_extract_string(${document}, [${list(pointers.map(text))}])`;
}

export function objectOrNull(document: Sql): Sql {
  return sql`case when starts_with(${document}, '{') and json_valid(${document}) then ${document} end`;
}
