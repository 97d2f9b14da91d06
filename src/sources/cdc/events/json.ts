/**
 * Reads JSON in DuckDB without losing digits. DuckDB's parser turns every fraction into a double, so a document that
 * has a long fraction is parsed a second time with its numbers in quotes, and that copy supplies the digits.
 *
 *   document      {"n": 1.000000000000000001, "s": "1.5"}
 *   parsed        {"n":1.0,"s":"1.5"}                        tells numbers from strings
 *   quoted copy   {"n":"1.000000000000000001","s":"1.5"}     has every digit
 */
import { anyOf, list, type Sql, sql, text } from '../../../sql/fragment.ts';

const IN_STRING = String.raw`(?:[^"\\]|\\.)*`;
const NUMBER = String.raw`-?\d[\d.eE+-]*`;
/**
 * These numbers must be taken as they were written. A double holds any other number exactly, and spells it in one way.
 */
const LONG_FRACTION = String.raw`(\.\d{7,}|\d{8}\.\d+)($|E[-+])|\.\d{17}`;

/**
 * Puts every number of a document in quotes. The pattern matches a string as a whole, so no digits inside one are
 * touched.
 */
export function withNumbersQuoted(document: Sql): Sql {
  return sql`regexp_replace(${document}, ${text(`"(${IN_STRING})"|(${NUMBER})`)}, ${text(String.raw`"\1\2"`)}, 'g')`;
}

/** The quoted copy of a document, or null if it holds no long fraction and needs none. */
export function quotedCopy(document: Sql): Sql {
  return sql`case when regexp_matches(${document}, ${text(String.raw`\.\d{7}|\d{8}\.`)}) then ${withNumbersQuoted(document)} end`;
}

/**
 * Tests for a long fraction more quickly, for a large document of which only the small `parsedParts` matter. It
 * searches the text only for many digits after a point, which is fast. A number with many digits before its point is
 * found in the parsed parts, where it still has those digits or an exponent.
 */
export function mayHaveLostDigits(document: Sql, parsedParts: Sql[]): Sql {
  return anyOf([
    sql`regexp_matches(${document}, ${text(String.raw`\.\d{7}`)})`,
    ...parsedParts.map((part) => sql`regexp_matches(${part}, ${text(String.raw`\d{8}\.|\de\+?\d+[,}\]]`)})`),
  ]);
}

function exactNumber(parsed: Sql, written: Sql): Sql {
  return sql`case when regexp_matches(${written}, ${text(LONG_FRACTION)}) then ${written} else ${parsed} end`;
}

/** Puts the digits back into a parsed object or array. Its tokens and its quoted copy's differ only at numbers. */
function exactDocument(parsed: Sql, quoted: Sql): Sql {
  const tokens = (document: Sql) => sql`regexp_extract_all(${document}, ${text(`"${IN_STRING}"|${NUMBER}|[^"]`)})`;
  return sql`array_to_string(list_transform(list_zip(${tokens(parsed)}, ${tokens(quoted)}), lambda pair:
    case when pair[1] = pair[2] then pair[1] else ${exactNumber(sql`pair[1]`, sql`trim(pair[2], '"')`)} end), '')`;
}

/** Gives a value as text with all its digits, from the same value in the parsed document and in its quoted copy. */
export function exactValue(parsed: Sql, quoted: Sql): Sql {
  return sql`case when ${quoted} is null or ${quoted} = ${parsed} then ${parsed}
    when left(${parsed}, 1) in ('{', '[') then ${exactDocument(parsed, quoted)}
    else ${exactNumber(parsed, quoted)} end`;
}

/** The JSON pointer to a member of an object. */
export function pointerTo(name: string): string {
  return `/${name.replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

export function valueAt(document: Sql, pointer: string): Sql {
  return sql`(${document} ->> ${text(pointer)})`;
}

/** Gives a list of the values at these pointers, as text. The document is parsed only once. */
export function valuesAt(document: Sql, pointers: string[]): Sql {
  return sql`json_extract_string(${document}, [${list(pointers.map(text))}])`;
}

/** Does the same as `valuesAt`, but keeps all the digits. `quoted` is the document's quoted copy, or null. */
export function exactValuesAt(document: Sql, quoted: Sql, pointers: string[]): Sql {
  return sql`case when ${quoted} is null then ${valuesAt(document, pointers)}
    else list_transform(list_zip(${valuesAt(document, pointers)}, ${valuesAt(quoted, pointers)}),
      lambda twins: ${exactValue(sql`twins[1]`, sql`twins[2]`)}) end`;
}

export function objectOrNull(document: Sql): Sql {
  return sql`case when starts_with(${document}, '{') and json_valid(${document}) then ${document} end`;
}
