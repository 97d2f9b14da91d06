/** These SQL expressions decode the ways in which Debezium encodes values. */
import type { ColumnType } from '../../../model/types.ts';
import { cast } from '../../../sql/expressions.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import type { EventField } from './events.ts';

/** This is enough for 1,000 digits, the most that a PostgreSQL column can declare. */
const LONGEST_DECIMAL_BYTES = 416;

/** Gives null for a fraction, which a cast alone would round. */
export function wholeNumber(written: Sql): Sql {
  return sql`case when not contains(${written}, '.') then cast(${written} as bigint) end`;
}

/** Reads bytes as a big-endian two's complement integer, and gives it as text. */
function signedInteger(bytes: Sql): Sql {
  const isNegative = sql`hex(${bytes}) >= '8'`;
  const padding = sql`unhex(repeat(case when ${isNegative} then 'ff' else '00' end, 16 - octet_length(${bytes})))`;
  // A hugeint holds 16 bytes. DuckDB's bignum holds any number but can only add, so it is built up bit by bit.
  const bits = sql`cast(string_split(cast(cast(${bytes} as bit) as varchar), '') as bignum[])`;
  const sign = sql`cast(case when ${isNegative} then -1 else 0 end as bignum)`;
  return sql`case
    when octet_length(${bytes}) between 1 and 16 then cast(cast(cast(${padding} || ${bytes} as bit) as hugeint) as varchar)
    when octet_length(${bytes}) between 17 and ${LONGEST_DECIMAL_BYTES}
      then cast(list_reduce(${bits}, lambda total, digit: total + total + digit, ${sign}) as varchar) end`;
}

/** Places the decimal point in an integer's text: -12345 at scale 2 is -123.45, and 12 at scale -2 is 1200. */
function scaled(unscaled: Sql, scale: Sql | number): Sql {
  const digits = sql`ltrim(${unscaled}, '-')`;
  const padded = sql`lpad(${digits}, cast(greatest(length(${digits}), ${scale} + 1) as integer), '0')`;
  return sql`case when starts_with(${unscaled}, '-') then '-' else '' end || case
    when ${scale} > 0 then left(${padded}, -${scale}) || '.' || right(${padded}, ${scale})
    else ${digits} || repeat('0', -(${scale})) end`;
}

/**
 * Decodes a decimal to text. Kafka Connect writes its digits without the point, as two's complement bytes in base64.
 */
export function decimalFromBase64(written: Sql, scale: Sql | number): Sql {
  // Wrapping the value in a list lets a lambda give it a name, so that it is computed only once.
  const unscaled = sql`[${signedInteger(sql`from_base64(${written})`)}]`;
  return sql`list_transform(${unscaled}, lambda unscaled: ${scaled(sql`unscaled`, scale)})[1]`;
}

export function writtenAs(type: ColumnType): EventField {
  return { type, decode: (written) => cast(written, type) };
}

export const JSON_TEXT = writtenAs('json');
export const BYTES: EventField = { type: 'binary', decode: (written) => sql`from_base64(${written})` };

/** The engine's cast also takes words, such as `epoch`. Of those, only the infinities are times. */
export function writtenTime(type: 'date' | 'timestamp' | 'timestamptz'): EventField {
  return {
    type,
    decode: (written) => sql`case when regexp_matches(${written}, '[0-9]|^-?infinity$')
      then ${cast(type === 'date' ? sql`rtrim(${written}, 'Z')` : written, type)} end`,
  };
}

/**
 * Decodes a date from days since 1970. The two special numbers are how Debezium's PostgreSQL connector writes the
 * infinities.
 */
export const DAYS: EventField = {
  type: 'date',
  decode: (written) => sql`case ${written}
    when '-2147472692' then date 'infinity' when '-2147472691' then date '-infinity'
    else date '1970-01-01' + cast(${wholeNumber(written)} as integer) end`,
};

/** Decodes a decimal whose column declares no scale. It comes as `{"scale": 2, "value": "MDk="}`. */
export const VARIABLE_DECIMAL: EventField = {
  decode: (written) => sql`case when starts_with(${written}, '{')
    then ${decimalFromBase64(sql`(${written} ->> '/value')`, sql`cast(${written} ->> '/scale' as integer)`)}
    else ${written} end`,
};
