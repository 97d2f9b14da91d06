/** Reads the schema in Kafka Connect's envelope, which says how each column's values are encoded. */
import { decimal, MAX_DIGITS } from '../../../model/types.ts';
import { cast } from '../../../sql/expressions.ts';
import { type Sql, sql } from '../../../sql/fragment.ts';
import { infiniteCount } from '../../typing/times.ts';
import type { EventField, EventSchema } from '../events/events.ts';
import {
  BYTES,
  DAYS,
  decimalFromBase64,
  JSON_TEXT,
  VARIABLE_DECIMAL,
  wholeNumber,
  writtenAs,
  writtenTime,
} from '../events/values.ts';

/** Kafka Connect's description of a value. */
interface Schema {
  type?: string;
  name?: string;
  field?: string;
  fields?: Schema[];
  parameters?: Record<string, string>;
}

const INTEGER: EventField = { type: 'integer', decode: wholeNumber };

type InMicros = (count: Sql) => Sql;
const millis: InMicros = (count) => sql`${count} * 1000`;
const micros: InMicros = (count) => count;
const nanos: InMicros = (count) => sql`(${count} - (${count} % 1000 + 1000) % 1000) // 1000`;

function timestamp(inMicros: InMicros): EventField {
  return {
    type: 'timestamp',
    decode: (written) =>
      sql`case when ${infiniteCount(written)} is null then make_timestamp(${inMicros(wholeNumber(written))}) else ${infiniteCount(written)} end`,
  };
}

/**
 * Writes a time of day as text. DuckDB's own type will not do, since MySQL's times may be negative or past 24 hours.
 */
function timeOfDay(inMicros: InMicros): EventField {
  return {
    type: 'text',
    decode(written) {
      const count = inMicros(wholeNumber(written));
      const size = sql`abs(${count})`;
      const clock = sql`printf('%02d:%02d:%02d.%06d',
        ${size} // 3600000000, ${size} // 60000000 % 60, ${size} // 1000000 % 60, ${size} % 1000000)`;
      return sql`case when ${count} < 0 then '-' else '' end || rtrim(rtrim(${clock}, '0'), '.')`;
    },
  };
}

const LOGICAL_TYPES: Record<string, EventField> = {
  'org.apache.kafka.connect.data.Date': DAYS,
  'org.apache.kafka.connect.data.Time': timeOfDay(millis),
  'org.apache.kafka.connect.data.Timestamp': timestamp(millis),
  'io.debezium.time.Date': DAYS,
  'io.debezium.time.Time': timeOfDay(millis),
  'io.debezium.time.MicroTime': timeOfDay(micros),
  'io.debezium.time.NanoTime': timeOfDay(nanos),
  'io.debezium.time.Timestamp': timestamp(millis),
  'io.debezium.time.MicroTimestamp': timestamp(micros),
  'io.debezium.time.NanoTimestamp': timestamp(nanos),
  'io.debezium.time.ZonedTimestamp': writtenTime('timestamptz'),
  'io.debezium.time.IsoDate': writtenTime('date'),
  'io.debezium.time.IsoTimestamp': writtenTime('timestamp'),
  'io.debezium.data.Json': JSON_TEXT,
  'io.debezium.data.VariableScaleDecimal': VARIABLE_DECIMAL,
};

const PLAIN_TYPES: Record<string, EventField> = {
  int8: INTEGER,
  int16: INTEGER,
  int32: INTEGER,
  int64: INTEGER,
  float: writtenAs('float'),
  double: writtenAs('float'),
  boolean: writtenAs('boolean'),
  bytes: BYTES,
  array: JSON_TEXT,
  map: JSON_TEXT,
  struct: JSON_TEXT,
};

/** A converter with `decimal.format=NUMERIC` writes numbers instead of base64. */
function fixedDecimal({ parameters = {} }: Schema): EventField {
  const scale = Math.trunc(Number(parameters.scale)) || 0;
  const precision = Number(parameters['connect.decimal.precision'] ?? MAX_DIGITS);
  const fits = Number.isInteger(precision) && scale >= 0 && scale <= precision && precision <= MAX_DIGITS;
  const type = fits ? decimal(precision, scale) : undefined;
  return {
    type,
    decode(written, isString) {
      const digits = sql`case when ${isString} then ${decimalFromBase64(written, scale)} else ${written} end`;
      return type ? cast(digits, type) : digits;
    },
  };
}

function fieldOf(schema: Schema): EventField {
  if (schema.name === 'org.apache.kafka.connect.data.Decimal') return fixedDecimal(schema);
  return LOGICAL_TYPES[String(schema.name)] ?? PLAIN_TYPES[String(schema.type)] ?? { type: 'text' };
}

/** What an envelope holds: a Debezium change event, or a plain row. */
export type Payload = 'change' | 'row';

/** Returns the columns of the row that a schema describes. */
export function shapeOf(schema: Schema | null, payload: Payload): EventSchema {
  const membersOf = (struct?: Schema | null) => (Array.isArray(struct?.fields) ? struct.fields.filter(Boolean) : []);
  const row =
    payload === 'change' ? membersOf(schema).find(({ field }) => field === 'after' || field === 'before') : schema;
  return new Map(membersOf(row).map((member) => [String(member.field), fieldOf(member)]));
}
