/** Reads the event that describes a table's columns before each statement's rows. */
import { Bytes } from '../bytes.ts';
import { Code } from '../values.ts';

export interface MappedColumn {
  name: string;
  code: number;
  /** A string's most bytes, a bit string's bits, a decimal's or a fraction's digits, or the bytes of a length or an enum. */
  size: number;
  scale: number;
  isUnsigned: boolean;
  isInPrimaryKey?: boolean;
  collation?: number;
  /** The members of an enum or a set, in the column's character set. */
  labels: Buffer[];
}

/** The kinds of optional metadata. */
const Metadata = {
  ...{ signs: 1, commonCollation: 2, collations: 3, names: 4, setLabels: 5, enumLabels: 6 },
  ...{ primaryKey: 8, commonLabelCollation: 10, labelCollations: 11 },
};

const INTEGERS = [Code.tiny, Code.short, Code.int24, Code.long, Code.longLong, Code.year];
const NUMBERS = [...INTEGERS, Code.float, Code.double, Code.decimal];
const STRINGS = [Code.string, Code.varchar, Code.blob, Code.vector, Code.compressedBlob, Code.compressedVarchar];
const WITH_ONE_SIZE_BYTE = [
  ...[Code.float, Code.double, Code.timestamp2, Code.datetime2, Code.time2],
  ...[Code.blob, Code.compressedBlob, Code.geometry, Code.json, Code.vector],
];

function typeOf(code: number, sizes: Bytes): Pick<MappedColumn, 'code' | 'size' | 'scale'> {
  if (WITH_ONE_SIZE_BYTE.includes(code)) return { code, size: sizes.integer(1), scale: 0 };
  if (code === Code.varchar || code === Code.compressedVarchar) return { code, size: sizes.integer(2), scale: 0 };
  if (code !== Code.decimal && code !== Code.bit && code !== Code.string) return { code, size: 0, scale: 0 };
  const [first, second] = [sizes.integer(1), sizes.integer(1)];
  if (code === Code.decimal) return { code, size: first, scale: second };
  if (code === Code.bit) return { code, size: first + 8 * second, scale: 0 };
  // The first byte says whether it is a CHAR, an enum or a set. Two of its bits, inverted, are the size's ninth and tenth.
  return { code: first | 0x30, size: second | (((first & 0x30) ^ 0x30) << 4), scale: 0 };
}

function readCollations(field: Bytes, columns: MappedColumn[], hasCommon: boolean): void {
  const common = hasCommon ? field.packed() : undefined;
  for (const column of columns) column.collation = common ?? field.packed();
  // The columns that differ from the common one follow, each after its place among `columns`.
  while (field.hasMore) Object.assign(columns[field.packed()] ?? {}, { collation: field.packed() });
}

/** `bytes` is at the count of columns. The names are empty unless the server logs its full metadata. */
export function mappedColumns(bytes: Bytes, isMariaDb: boolean): MappedColumn[] {
  const codes = [...bytes.take(bytes.packed())];
  const sizes = new Bytes(bytes.take(bytes.packed()));
  const columns = codes.map(
    (code): MappedColumn => ({ name: '', ...typeOf(code, sizes), isUnsigned: false, labels: [] }),
  );
  const among = (...wanted: number[]) => columns.filter(({ code }) => wanted.includes(code));
  // A bit for each column says whether it may be null.
  bytes.skip(Math.ceil(columns.length / 8));
  while (bytes.hasMore) {
    const [kind, field] = [bytes.integer(1), new Bytes(bytes.take(bytes.packed()))];
    if (kind === Metadata.signs) {
      for (const [at, column] of among(...NUMBERS).entries())
        column.isUnsigned = Boolean(Number(field.buffer[at >> 3]) & (0x80 >> (at & 7)));
    } else if (kind === Metadata.commonCollation || kind === Metadata.collations) {
      readCollations(
        field,
        among(...STRINGS, ...(isMariaDb ? [Code.geometry] : [])),
        kind === Metadata.commonCollation,
      );
    } else if (kind === Metadata.commonLabelCollation || kind === Metadata.labelCollations) {
      readCollations(field, among(Code.enum, Code.set), kind === Metadata.commonLabelCollation);
    } else if (kind === Metadata.names) {
      for (const column of columns) column.name = field.text(field.packed());
    } else if (kind === Metadata.primaryKey) {
      while (field.hasMore) Object.assign(columns[field.packed()] ?? {}, { isInPrimaryKey: true });
    } else if (kind === Metadata.setLabels || kind === Metadata.enumLabels) {
      for (const column of among(kind === Metadata.setLabels ? Code.set : Code.enum))
        column.labels = Array.from({ length: field.packed() }, () => field.take(field.packed()));
    }
  }
  return columns;
}
