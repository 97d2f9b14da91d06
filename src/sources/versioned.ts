/** Tables in which another tool keeps versions. */
import type { ImportOrigin } from '../model/choices.ts';
import { RirekiError, required } from '../model/errors.ts';
import { sameName, type TextSettings } from '../model/settings.ts';
import type { ColumnType } from '../model/types.ts';
import type { ColumnRequest, Delivery } from './delivery.ts';

interface Layout {
  validFrom: string;
  validTo: string;
  /** Marks a row that stands for a deletion, where the table has it. */
  deleted?: string;
  /** The tool's other columns, which are not the source's. */
  bookkeeping: string[];
}

const LAYOUTS: Record<ImportOrigin, Layout> = {
  dbt: {
    validFrom: 'dbt_valid_from',
    validTo: 'dbt_valid_to',
    deleted: 'dbt_is_deleted',
    bookkeeping: ['dbt_scd_id', 'dbt_updated_at'],
  },
  dlt: { validFrom: '_dlt_valid_from', validTo: '_dlt_valid_to', bookkeeping: ['_dlt_id', '_dlt_load_id'] },
  mariadb: { validFrom: 'row_start', validTo: 'row_end', bookkeeping: [] },
  sqlmesh: { validFrom: 'valid_from', validTo: 'valid_to', bookkeeping: [] },
};

export interface VersionedOptions {
  from?: ImportOrigin;
  validFrom?: string;
  validTo?: string;
}

/** A column of the typed rows. */
export interface TypedColumnAt {
  at: number;
  type: ColumnType;
  zoneAware?: boolean;
}

/** A delivery without the other tool's bookkeeping columns. Its two times and its mark of deletion are typed last. */
export interface Versioned extends Delivery {
  origin: ImportOrigin;
  /** Says where those columns are in the typed rows. Call it after `select`. */
  own(): { validFrom: TypedColumnAt; validTo: TypedColumnAt; deleted?: TypedColumnAt };
}

export function versioned(whole: Delivery, options: VersionedOptions, text: TextSettings): Versioned {
  const placeOf = (name?: string) => whole.headers.findIndex((header) => name !== undefined && sameName(header, name));
  const isUsed = (tool: ImportOrigin) => placeOf(LAYOUTS[tool].validFrom) >= 0;
  // Any table may have a column named row_start, so it takes both of MariaDB's columns to recognise it.
  const isMariaDb =
    isUsed('mariadb') &&
    placeOf(LAYOUTS.mariadb.validTo) >= 0 &&
    sameName(options.validFrom ?? 'row_start', 'row_start');
  const origin = options.from ?? (['dbt', 'dlt'] as const).find(isUsed) ?? (isMariaDb ? 'mariadb' : 'sqlmesh');
  const layout = LAYOUTS[origin];
  function time(name: string, flag: string): ColumnRequest {
    if (placeOf(name) >= 0) return { header: placeOf(name), name, role: 'time', datesRows: true, text };
    const columns = whole.headers.join(', ') || 'none';
    throw new RirekiError(
      'not_found',
      `there is no column ${name}. Its columns are: ${columns}. Name the right one with ${flag}.`,
      { column: name },
    );
  }
  const own = [
    time(options.validFrom ?? layout.validFrom, '--valid-from'),
    time(options.validTo ?? layout.validTo, '--valid-to'),
  ];
  if (layout.deleted && placeOf(layout.deleted) >= 0)
    own.push({ header: placeOf(layout.deleted), name: layout.deleted, role: 'value', text: {} });
  const hidden = [...own.map(({ header }) => header), ...layout.bookkeeping.map(placeOf)];
  const shown = whole.headers.flatMap((_, at) => (hidden.includes(at) ? [] : [at]));
  let ownColumns: TypedColumnAt[] = [];
  return {
    ...whole,
    origin,
    headers: whole.headers.filter((_, at) => shown.includes(at)),
    async select(requests) {
      const asked = requests.map((request) => ({ ...request, header: required(shown[request.header], 'a column') }));
      const typed = await whole.select([...asked, ...own]);
      ownColumns = typed.columns.map((column, at) => ({ ...column, at })).slice(asked.length);
      return typed;
    },
    own: () => ({
      validFrom: required(ownColumns[0], 'a start'),
      validTo: required(ownColumns[1], 'an end'),
      deleted: ownColumns[2],
    }),
  };
}
