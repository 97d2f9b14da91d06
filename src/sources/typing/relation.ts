import type { Instant } from '../../model/time.ts';
import type { ColumnType } from '../../model/types.ts';
import type { Workspace } from '../../sql/engine.ts';
import { identifier, type Sql } from '../../sql/fragment.ts';

export interface SourceColumn {
  name: string;
  /** The source's name for its type, for messages. */
  nativeType: string;
  /** Undefined if none of our types keeps its values exactly. */
  type?: ColumnType;
  /** Its name in the relation's rows, if that is not `name`. */
  field?: string;
  /** Its value as exactly `type`, given a reference to the column. */
  read(column: Sql): Sql;
  /** Set on text whose type is to be inferred. JSON's strings may turn out to be `times`, but never numbers. */
  infers?: 'anything' | 'times';
  /** True of a row whose text a program wrote from a number, so that no setting applies to it. */
  isNumber?: Sql;
  /** Whether its source calls it a decimal without saying of what size. */
  isUnsizedDecimal?: boolean;
  /** Its values as JSON text, if they are not that already. */
  asJson?: Sql;
  /** Its range in each row group of its file, as `Slicing` takes it. */
  rowGroups?: Sql;
}

/** Rows as a source has them. */
export interface Relation {
  /** The name that messages use for the source. */
  name: string;
  /** The workspace in which the rows can be queried. */
  home: Workspace;
  /** A query in `home`. */
  rows: Sql;
  columns: SourceColumn[];
  /** Whether reading the rows costs so much that they should be read once, into a work table. */
  isCostly?: boolean;
  /** Whether the source gives an arbitrary type to a column that is empty. */
  guessesTypes?: boolean;
  /** Whether a column may be missing only because no row has a value for it. */
  omitsEmptyColumns?: boolean;
  snapshotTime?: Instant;
  /** Where a column first has this text, such as `bids.csv, line 3`. */
  locate?(column: number, value: string): Promise<string | undefined>;
}

export function columnValue(column: SourceColumn): Sql {
  return column.read(identifier(column.field ?? column.name));
}

/** A column of a file that has no types. */
export function textColumn(name: string, field: string): SourceColumn {
  return { name, field, nativeType: 'text', type: 'text', read: (column) => column, infers: 'anything' };
}
