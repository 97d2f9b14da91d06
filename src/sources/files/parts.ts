/** Combines the files of one delivery (`--together`). */
import { RirekiError, required } from '../../model/errors.ts';
import { settingsOf } from '../../model/headers.ts';
import { folded, mergedSettings, type TableSettings } from '../../model/settings.ts';
import { type ColumnType, isNumber, widened } from '../../model/types.ts';
import { boolean, converted, nullOf } from '../../sql/expressions.ts';
import { list, raw, sql, unionAll } from '../../sql/fragment.ts';
import type { Reading } from '../delivery.ts';
import { columnValue, type Relation, type SourceColumn, textColumn } from '../typing/relation.ts';
import type { FileRelation } from './relation.ts';

const placeIn = (part: Relation, name: string) =>
  part.columns.findIndex((column) => folded(column.name) === folded(name));

/** The column keeps a type if the parts agree on one. Otherwise it is text whose type is inferred again. */
function unitedColumn(name: string, at: number, members: SourceColumn[]): SourceColumn {
  const column = textColumn(name, `c${at}`);
  if (members.some(({ type }) => !type)) return { ...column, type: undefined, infers: undefined };
  const types = members.map(({ type }) => type);
  const type = types.reduce<ColumnType | undefined>((a, b) => a && b && widened(a, b), 'unknown');
  if (type && !members.some(({ infers }) => infers)) {
    const ofParts = members.flatMap((member) => (member.type === type && member.rowGroups) || []);
    const rowGroups = ofParts.length === members.length ? unionAll(ofParts) : undefined;
    return { ...column, type, nativeType: type, infers: undefined, rowGroups };
  }
  const hasNumbers = members.some((member) => member.isNumber || isNumber(member.type ?? 'text'));
  return {
    ...column,
    infers: members.every(({ infers }) => infers === 'times') ? 'times' : 'anything',
    isNumber: hasNumbers ? raw(`is_number_${at}`) : undefined,
  };
}

function rowsOf(part: Relation, columns: SourceColumn[], zone: string) {
  const selected = columns.flatMap(({ name, type = 'text', isNumber: flag }, at) => {
    const member = part.columns[placeIn(part, name)];
    const value = member?.type ? converted(columnValue(member), member.type, type, zone) : nullOf(type);
    const wasNumber = member?.isNumber ?? boolean(isNumber(member?.type ?? 'text'));
    return [sql`${value} as ${raw(`c${at}`)}`, ...(flag ? [sql`${wasNumber} as ${flag}`] : [])];
  });
  return sql`select ${list(selected)} from (${part.rows}) as part`;
}

function refuseDifferentColumns(parts: Relation[], names: string[], settings: TableSettings): void {
  for (const part of parts.filter(({ omitsEmptyColumns }) => !omitsEmptyColumns)) {
    const missing = names.find((name) => placeIn(part, name) < 0 && !settingsOf(settings, name).optional);
    if (missing === undefined) continue;
    const other = parts.find((candidate) => placeIn(candidate, missing) >= 0);
    throw new RirekiError(
      'bad_input',
      `${part.name} has no column ${missing}, which ${other?.name} has. Files loaded with --together must have the same columns. If it may be missing, name it with --optional.`,
      { column: missing },
    );
  }
}

/** The rows of several files as one relation, with their columns matched by name. */
export function united(name: string, all: FileRelation[], { settings, timezone: zone }: Reading): FileRelation {
  const parts = all.filter(({ columns }) => columns.length);
  const repeats = (part: Relation) => part.columns.some((column, at) => placeIn(part, column.name) !== at);
  // A part that repeats a name is passed on alone, to be refused as it would be by itself.
  const alone = parts.length > 1 ? parts.find(repeats) : required(parts[0] ?? all[0], 'a part');
  if (alone) return alone;
  const every = parts.flatMap(({ columns }) => columns);
  const names = [...new Map(every.map((column) => [folded(column.name), column.name])).values()];
  // Merging moves the `optional` list into `columns`, as it has been for a table's settings.
  refuseDifferentColumns(parts, names, mergedSettings({}, settings));
  const isSparseIn = (part: FileRelation, column: string) =>
    placeIn(part, column) < 0 || part.sparseHeaders?.some((header) => folded(header) === folded(column));
  const columns = names.map((column, at) =>
    unitedColumn(
      column,
      at,
      parts.flatMap((part) => part.columns[placeIn(part, column)] ?? []),
    ),
  );
  return {
    name,
    home: required(parts[0], 'a part').home,
    rows: unionAll(parts.map((part) => rowsOf(part, columns, zone))),
    columns,
    isCostly: parts.some(({ isCostly }) => isCostly),
    guessesTypes: parts.every(({ guessesTypes }) => guessesTypes),
    sparseHeaders: names.filter((column) => parts.some((part) => isSparseIn(part, column))),
    async locate(at, value) {
      for (const part of parts) {
        const column = placeIn(part, names[at] ?? '');
        const place = column < 0 ? undefined : await part.locate?.(column, value);
        if (place) return place;
      }
      return undefined;
    },
  };
}
