import { digitsOf, isDecimal, type StoredType } from '../../model/types.ts';
import type { Dialect } from '../../sql/dialect.ts';
import { Placement } from '../../sql/placement.ts';
import type { Address } from './address.ts';

// JSON has no equality, and BYTES cannot be clustered by, so `json` and `hash` are text.
const TYPE_NAMES: Partial<Record<StoredType, string>> = {
  integer: 'int64',
  float: 'float64',
  boolean: 'bool',
  date: 'date',
  timestamp: 'datetime',
  timestamptz: 'timestamp',
  binary: 'bytes',
};

/** The type's name as a cast writes it, which is without a precision. */
export function typeName(type: StoredType): string {
  if (!isDecimal(type)) return TYPE_NAMES[type] ?? 'string';
  const { precision, scale } = digitsOf(type);
  return scale <= 9 && precision - scale <= 29 ? 'numeric' : 'bignumeric';
}

const LONGEST_NAME = 300;
const UNSTORABLE = /[^\p{L}\p{N}\p{M}\p{Pc}\p{Pd}&%=+:'<>#| ]/gu;
const RESERVED_PREFIX = /^(?=_PARTITION|_TABLE_|_FILE_|_ROW_TIMESTAMP|__ROOT__|_COLIDENTIFIER|_CHANGE_)/i;

// The client replaces {{projectId}} wherever it finds it, so a second brace is escaped too.
const escaped = (value: string) =>
  value.replace(/[\\'`\p{Cc}]|(?<=\{)\{/gu, (character) =>
    "\\'`".includes(character) ? `\\${character}` : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
const identifier = (name: string) => `\`${escaped(name)}\``;
const text = (value: string) => `'${escaped(value)}'`;

function asText(expression: string, type: StoredType): string {
  const plain = `cast(${expression} as string)`;
  switch (type) {
    case 'binary':
      return `to_hex(${expression})`;
    case 'timestamp':
      return `format_datetime('%E4Y-%m-%d %H:%M:%E*S', ${expression})`;
    case 'timestamptz':
      return `format_timestamp('%E4Y-%m-%d %H:%M:%E*S', ${expression}, 'UTC')`;
    case 'float':
      return `replace(replace(${plain}, 'inf', 'Infinity'), 'nan', 'NaN')`;
    default:
      return plain;
  }
}

const IN_STRING = /(?:[^"\\]|\\.)*/.source;
const STRING_OR_NUMBER = `"(${IN_STRING})"|(${/-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/.source})`;
const MARKED = `(")#(${IN_STRING}")|${/"(-?\d+)\.0+#"|"(-?\d+\.\d*[1-9])0*#"|"([^"#]+)#"/.source}`;

/**
 * Gives the same text as `canonicalJson`. BigQuery's parser sorts the keys but would round numbers, so the numbers pass
 * through it as marked strings: `1.50` as `"1.50#"`, and the string `"a"` as `"#a"`.
 */
function json(document: string): string {
  const marked = `regexp_replace(${document}, r'${STRING_OR_NUMBER}', r'"\\2#\\1"')`;
  const canonical = `regexp_replace(to_json_string(parse_json(${marked})), r'${MARKED}', r'\\1\\2\\3\\4\\5')`;
  return `if(parse_json(${document}, wide_number_mode => 'round') is null, null, ${canonical})`;
}

/**
 * Converting 9999-12-31 to a zone can take it out of BigQuery's range. Such a time is converted as if the zone were
 * UTC.
 */
function inZone(conversion: 'timestamp' | 'datetime', time: string, zone: string): string {
  const inUtc = `${conversion}(${time}, 'UTC')`;
  return zone === 'UTC' ? inUtc : `coalesce(safe.${conversion}(${time}, ${text(zone)}), ${inUtc})`;
}

/**
 * BigQuery reads an ambiguous local time as the earlier instant. We need the later, which has the next day's offset.
 */
function zoned(timestamp: string, zone: string): string {
  const read = inZone('timestamp', timestamp, zone);
  if (zone === 'UTC') return read;
  const nextDay = `safe.timestamp(safe.datetime_add(${timestamp}, interval 1 day), ${text(zone)})`;
  const later = `safe.timestamp_sub(${nextDay}, interval 24 hour)`;
  return `if(datetime(${later}, ${text(zone)}) = ${timestamp}, ${later}, ${read})`;
}

export function dialectFor(
  { project, dataset }: Pick<Address, 'project' | 'dataset'>,
  placement = new Placement(),
): Dialect {
  placement.refuseAsVault(dataset);
  const table = (name: string) => [project, placement.schemaOf(name, dataset), name].map(identifier).join('.');
  return {
    placement,
    identifier,
    table,
    text,
    bytes: (hex) => `from_hex(${hex})`,
    cast: (expression, type) => `cast(${expression} as ${typeName(type)})`,
    asText,
    json,
    jsonString: (value) => `to_json_string(${value})`,
    containsPattern: (value, pattern) => `regexp_contains(${value}, ${pattern})`,
    md5: (value) => `regexp_replace(to_hex(md5(${value})), r'^(.{8})(.{4})(.{4})(.{4})', r'\\1-\\2-\\3-\\4-')`,
    sha256: (value) => `to_hex(sha256(${value}))`,
    zoned,
    wallClock: (timestamptz, zone) => inZone('datetime', timestamptz, zone),
    micros: (timestamp) => `unix_micros(timestamp(${timestamp}, 'UTC'))`,
    clock: "current_datetime('UTC')",
    mostRowsIn: (name) => `(select count(*) from ${table(name)})`,
    storableName: (name) =>
      [...name.replace(UNSTORABLE, '_').replace(RESERVED_PREFIX, 'c')].slice(0, LONGEST_NAME).join(''),
    backslashEscapes: true,
    capabilities: {
      transactions: true,
      transactionalSchema: false,
      snapshots: false,
      joinsOnNulls: false,
      hasAsOfJoin: false,
      paysForScans: true,
      secondsBetweenLoads: 300,
    },
  };
}
