import type { ColumnType } from '../../../model/types.ts';
import { cast } from '../../../sql/expressions.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import type { Field } from './events.ts';

/** A cast alone would round 1.5. */
export function wholeNumber(written: Sql): Sql {
  return sql`case when not contains(${written}, '.') then cast(${written} as bigint) end`;
}

/** Kafka Connect writes a decimal's unscaled digits as a big-endian two's complement, in base64. */
export function decimalFromBase64(written: Sql, scale: Sql | number): Sql {
  const bytes = sql`from_base64(${written})`;
  const sign = sql`case when hex(${bytes}) >= '8' then 'ff' else '00' end`;
  const unscaled = sql`case when octet_length(${bytes}) between 1 and 16
    then cast(cast(unhex(repeat(${sign}, 16 - octet_length(${bytes}))) || ${bytes} as bit) as hugeint) end`;
  return sql`list_transform([${unscaled}], lambda unscaled: ${scaled(sql`unscaled`, scale)})[1]`;
}

function scaled(unscaled: Sql, scale: Sql | number): Sql {
  const digits = sql`cast(abs(${unscaled}) as varchar)`;
  const padded = sql`lpad(${digits}, cast(greatest(length(${digits}), ${scale} + 1) as integer), '0')`;
  return sql`case when ${unscaled} < 0 then '-' else '' end || case
    when ${scale} > 0 then left(${padded}, -${scale}) || '.' || right(${padded}, ${scale})
    else ${digits} || repeat('0', -(${scale})) end`;
}

export function writtenAs(type: ColumnType): Field {
  return { type, decode: (written) => cast(written, type) };
}

export const JSON_TEXT = writtenAs('json');
export const BYTES: Field = { type: 'binary', decode: (written) => sql`from_base64(${written})` };

/** The engine's cast also takes words, such as `epoch`. Of those, only the infinities are times. */
export function writtenTime(type: 'date' | 'timestamp' | 'timestamptz'): Field {
  return {
    type,
    decode: (written) => sql`case when regexp_matches(${written}, '[0-9]|^-?infinity$')
      then ${cast(type === 'date' ? sql`rtrim(${written}, 'Z')` : written, type)} end`,
  };
}

/** Days since 1970. The two numbers are how Debezium's PostgreSQL connector writes the infinities. */
export const DAYS: Field = {
  type: 'date',
  decode: (written) => sql`case ${written}
    when '-2147472692' then date 'infinity' when '-2147472691' then date '-infinity'
    else date '1970-01-01' + cast(${wholeNumber(written)} as integer) end`,
};

export const VARIABLE_DECIMAL: Field = {
  decode: (written) => sql`case when starts_with(${written}, '{')
    then ${decimalFromBase64(sql`(${written} ->> '/value')`, sql`cast(${written} ->> '/scale' as integer)`)}
    else ${written} end`,
};
