import { isMariaDb } from './support.ts';

const LONG_TEXT = 'x'.repeat(70_000);
const SIXTY_FOUR = Array.from({ length: 64 }, (_, at) => `'m${at}'`);

/** For each of MySQL's types: our type, and values as SQL, each with the text that the history must hold. */
export const EVERY_TYPE = [
  ['tinyint', 'integer', { '-128': '-128', 127: '127' }],
  ['tinyint(1)', 'integer', { 2: '2', true: '1' }],
  ['year', 'integer', { 0: '0', 1901: '1901', 2155: '2155' }],
  ['smallint unsigned', 'integer', { 65535: '65535' }],
  ['mediumint', 'integer', { '-8388608': '-8388608' }],
  ['int(8) zerofill', 'integer', { 42: '42', 4294967295: '4294967295' }],
  ['bigint', 'integer', { '-9223372036854775808': '-9223372036854775808', '9007199254740993': '9007199254740993' }],
  ['bit(1)', 'boolean', { 1: 'true', 0: 'false' }],
  ['bit(12)', 'integer', { "b'101000000001'": '2561' }],
  ['bit(64)', 'decimal(20,0)', { '18446744073709551615': '18446744073709551615' }],
  ['bigint unsigned', 'decimal(20,0)', { '18446744073709551615': '18446744073709551615' }],
  ['decimal(10,2)', 'decimal(10,2)', { '-0.05': '-0.05', 99999999.99: '99999999.99', 0: '0.00' }],
  ['decimal(5,5) unsigned', 'decimal(5,5)', { 0.00001: '.00001' }],
  [
    'decimal(38,18)',
    'decimal(38,18)',
    { '-10000000000000000001.000000000000000001': '-10000000000000000001.000000000000000001' },
  ],
  [
    'decimal(65,30)',
    'text',
    { [`${'9'.repeat(35)}.${'1'.repeat(30)}`]: `${'9'.repeat(35)}.${'1'.repeat(30)}`, '-1.50': '-1.5', 100: '100' },
  ],
  ['float', 'float', { 0.1: '0.1', 16777216: '16777216.0', 123456.7: '123456.7', '1e-40': '1e-40' }],
  ['float(9,2)', 'float', { 12345.67: '12345.67' }],
  ['double', 'float', { '0.1e0 + 0.2e0': '0.30000000000000004', '1.7976931348623157e308': '1.7976931348623157e+308' }],
  ['double(9,2)', 'float', { 0.07: '0.07' }],
  ['date', 'date', { "'0001-01-01'": '0001-01-01', "'2024-02-29'": '2024-02-29', "'9999-12-31'": '9999-12-31' }],
  ['datetime', 'timestamp', { "'1000-01-01 23:59:59'": '1000-01-01 23:59:59' }],
  ['datetime(1)', 'timestamp', { "'2024-01-02 03:04:05.6'": '2024-01-02 03:04:05.6' }],
  ['datetime(6)', 'timestamp', { "'9999-12-31 23:59:59.999999'": '9999-12-31 23:59:59.999999' }],
  ['timestamp null', 'timestamptz', { "'1970-01-01 00:00:01'": '1970-01-01 00:00:01+00' }],
  ['timestamp(3) null', 'timestamptz', { "'2038-01-19 03:14:07.012'": '2038-01-19 03:14:07.012+00' }],
  ['time', 'text', { "'-838:59:59'": '-838:59:59', "'00:00:00'": '00:00:00', "'-00:01:00'": '-00:01:00' }],
  ['time(2)', 'text', { "'-00:00:00.01'": '-00:00:00.01', "'-10:59:59.5'": '-10:59:59.5', "'10:00:00'": '10:00:00' }],
  ['time(4)', 'text', { "'-01:02:03.0405'": '-01:02:03.0405' }],
  ['time(6)', 'text', { "'-01:02:03.000001'": '-01:02:03.000001', "'100:00:00.25'": '100:00:00.25' }],
  ['point', 'binary', { 'point(1, 2)': '000000000101000000000000000000f03f0000000000000040' }],
  ['char(5)', 'text', { "' a  '": ' a', "''": '' }],
  ['char(200)', 'text', { "'履歴'": '履歴' }],
  [
    'varchar(300)',
    'text',
    {
      "'a\\tb\\nc\\r\\\\n\\\\N\"😀 '": 'a\tb\nc\r\\n\\N"😀 ',
      "'\\\\N'": '\\N',
      "'\ufeffx'": '\ufeffx',
      "'a\\0b'": 'a\0b',
    },
  ],
  ['mediumtext', 'text', { [`'${LONG_TEXT}'`]: LONG_TEXT }],
  ['varchar(9) charset latin1', 'text', { "'é€'": 'é€', "x'81'": '\x81' }],
  ['text charset cp932', 'text', { "'髙橋～\\\\'": '髙橋～\\', "'plain'": 'plain' }],
  ['varchar(9) charset ujis', 'text', { "'履歴'": '履歴' }],
  ['char(9) charset utf16', 'text', { "'a😀'": 'a😀', "'ab'": 'ab' }],
  ['varchar(9) charset koi8r', 'text', { "'Привет'": 'Привет' }],
  ['varchar(9) charset swe7', 'text', { "'Åä'": 'Åä' }],
  ['varchar(9) collate utf8mb4_bin', 'text', { "'Ab'": 'Ab' }],
  ["enum('a', 'é,b', '') charset latin1", 'text', { "'é,b'": 'é,b', "''": '', "'unknown'": '' }],
  ["enum('表', '歴') charset sjis", 'text', { "'表'": '表' }],
  [`set(${SIXTY_FOUR})`, 'text', { "'m63,m0,m31,m32'": 'm0,m31,m32,m63', "''": '' }],
  ['binary(4)', 'binary', { "x'0100'": '01000000' }],
  ['varbinary(9)', 'binary', { "x'00ff0a5c00'": '00ff0a5c00', "''": '' }],
  ['longblob', 'binary', { "x'fbfe'": 'fbfe' }],
  [
    'json',
    'json',
    {
      '\'{"b": [1, -70000, 2.5, null, true], "a": {"__proto__": "é\\\\n"}, "n": 18446744073709551615}\'':
        '{"a":{"__proto__":"é\\n"},"b":[1,-70000,2.5,null,true],"n":18446744073709551615}',
      [`'["${LONG_TEXT}", -9007199254740993, 70000, {"k": 3000000000}]'`]: `["${LONG_TEXT}",-9007199254740993,70000,{"k":3000000000}]`,
      "'null'": 'null',
      "'[1e15, 1e-16, 1.5e300, 0.000000001, 2.0]'": '[1e15,1e-16,1.5e300,0.000000001,2]',
    },
  ],
  ...(isMariaDb
    ? [
        ['uuid', 'text', { "'123e4567-e89b-12d3-a456-426655440000'": '123e4567-e89b-12d3-a456-426655440000' }],
        ['inet6', 'text', { "'2001:db8::'": '2001:db8::', "'::ffff:1.2.3.4'": '::ffff:1.2.3.4' }],
        ['inet4', 'text', { "'10.0.0.0'": '10.0.0.0' }],
        ['text compressed', 'text', { "repeat('é', 500)": 'é'.repeat(500), "'a'": 'a', "''": '' }],
        ['varchar(600) compressed', 'text', { "repeat('é', 500)": 'é'.repeat(500) }],
        ['varchar(9) collate utf8mb4_uca1400_ai_ci', 'text', { "'é'": 'é' }],
      ]
    : [
        [
          'json',
          'json',
          {
            "json_array(1.50, date '2024-01-02', timestamp '2024-01-02 03:04:05.06', time '-01:02:03.5', x'ff00')":
              '[1.5,"2024-01-02","2024-01-02 03:04:05.060000","-01:02:03.500000","base64:type15:/wA="]',
            "json_array(cast(repeat('a', 60) as binary))": `["base64:type15:${'YWFh'.repeat(19)}\\nYWFh"]`,
          },
        ],
      ]),
  ['int invisible', 'integer', { 7: '7' }],
];

export const NAMES = EVERY_TYPE.map((_, at) => `v${at}`);
const ROWS = [0, 1, 2, 3, 4];

export const CREATE = `create table items (id int primary key, ${EVERY_TYPE.map(([type], at) => `v${at} ${type}`)})`;

/** Row 0 has each column's first value, row 1 its second, and so on. The rest are null. */
export const INSERT = `set sql_mode = ''; insert into items (id, ${NAMES}) values ${ROWS.map(
  (row) => `(${row}, ${EVERY_TYPE.map(([, , values]) => Object.keys(values)[row] ?? 'null')})`,
)}`;

/** The history's types and values, and those that it should have, by MySQL's type. */
export async function storedAndExpected(store) {
  const described = await store.sql('describe select * from items_current').toArray();
  const typeOf = (name) => described.find(({ column_name }) => column_name === name)?.column_type;
  const texts = EVERY_TYPE.map(([, type], at) => (type === 'binary' ? `lower(hex(v${at}))` : `v${at}::varchar`));
  const rows = await store
    .sql(`select ${texts.map((text, at) => `${text} as v${at}`)} from items_current order by id`)
    .toArray();
  const inDuckDb = {
    ...{ integer: 'bigint', text: 'varchar', float: 'double', binary: 'blob' },
    timestamptz: 'timestamp with time zone',
  };
  return [
    EVERY_TYPE.map(([native], at) => [native, typeOf(`v${at}`)?.toLowerCase(), rows.map((row) => row[`v${at}`])]),
    EVERY_TYPE.map(([native, type, values]) => [
      native,
      inDuckDb[type] ?? type,
      ROWS.map((row) => Object.values(values)[row] ?? null),
    ]),
  ];
}
