import { RirekiError, required } from '../../../model/errors.ts';
import { sameName } from '../../../model/settings.ts';
import { isTime } from '../../../model/types.ts';
import { quoted } from '../../../model/words.ts';
import type { EventColumn } from '../../../queries/events/lookup.ts';
import type { ReportColumn } from '../../../queries/report.ts';
import { broughtTo, type ColumnRequest } from '../../../sources/delivery.ts';
import { tableRelation } from '../../../sources/table.ts';
import { identifier, list, type Sql, sql } from '../../../sql/fragment.ts';
import { noRows } from '../../../sql/patch.ts';
import { inputOf } from '../../load/inputs.ts';
import type { Source } from '../../options.ts';
import type { ReadContext } from '../context.ts';
import { passedColumns, selecting, typedColumns } from '../in-database.ts';
import type { EventOptions } from '../options.ts';

/** A column that a read compares or adds up, and whose type must therefore be known. */
export type NeededColumn = Pick<ColumnRequest, 'header' | 'role' | 'type'>;

export interface TypedEvents {
  rows: Sql;
  /** Every column of the events, if they were asked for. */
  shown: ReportColumn[];
  columnFor(need: NeededColumn): EventColumn;
  /** Whether `rows` names a table that the user must provide, so that it can be printed but not run. */
  isOnlyForPrinting?: boolean;
}

/** Events whose column names are known, but not yet their types. */
export interface OpenEvents {
  name: string;
  headers: string[];
  /** Some sources have no column names when they have no rows. Any column that is asked for is then added. */
  isBlank?: boolean;
  select(needs: NeededColumn[], showsAll: boolean): Promise<TypedEvents>;
}

interface EventReading {
  options: EventOptions;
  /** Names that the events should have among their columns. */
  expectedHeaders: string[];
  zone: string;
}

/** The position, among the events' columns, of the first of these names that they have. */
export function headerOf({ name, headers, isBlank }: OpenEvents, names: string[], remedy: string): number {
  const exact = headers.indexOf(names[0] ?? '');
  const places = names.map((wanted) => headers.findIndex((header) => sameName(header, wanted)));
  const place = exact >= 0 ? exact : places.find((found) => found >= 0);
  if (place !== undefined) return place;
  if (isBlank) return headers.push(names[0] ?? '') - 1;
  const columns = `Its columns are: ${headers.join(', ')}.`;
  throw new RirekiError('not_found', `${name} has no column ${quoted(names[0] ?? '')}. ${columns} ${remedy}`);
}

function noEvents(name: string): OpenEvents {
  const headers: string[] = [];
  const columnAt = (header: number) => ({ slot: `c${header}`, type: 'unknown' as const });
  const select = async (): Promise<TypedEvents> => ({
    rows: noRows(headers.map((_, header) => ({ name: `c${header}`, type: 'unknown' }))),
    shown: headers.map((name, header) => ({ name, ...columnAt(header) })),
    columnFor: ({ header }) => columnAt(header),
  });
  return { name, headers, isBlank: true, select };
}

/** Events from a file, objects or another database. They are typed as in a load, and copied to the history's database. */
async function deliveredEvents(
  context: ReadContext,
  source: Source,
  { options, expectedHeaders, zone }: EventReading,
): Promise<OpenEvents> {
  const { session, workspace } = context;
  const { settings = {}, sourceDb } = options;
  const input = await inputOf(session, source, { sourceDb });
  context.defer(() => input.dispose?.());
  const reading = session.reading(workspace, { settings, expectedHeaders, timezone: zone });
  context.defer(reading.close);
  const delivery = await input.open(reading);
  const { headers } = delivery;
  if (!headers.length) return noEvents(input.name);
  async function select(needs: NeededColumn[], showsAll: boolean): Promise<TypedEvents> {
    const passed = (showsAll ? headers : []).map(
      (_, header): NeededColumn => needs.find((need) => need.header === header) ?? { header, role: 'value' },
    );
    const wanted = [...new Set([...passed, ...needs])];
    const requests = wanted.map((need) => ({ ...need, name: headers[need.header] ?? '', text: settings }));
    const typed = await delivery.select(requests).catch(async (error: unknown) => {
      if (!(error instanceof RirekiError) || !['bad_input', 'bad_value'].includes(error.code)) throw error;
      // A column that is only passed on can stay text. If the fault is in a needed column, the second try fails too.
      const asText = requests.map((request, at) =>
        needs.some((need) => need === wanted[at]) ? request : { ...request, type: 'text' as const, declared: true },
      );
      const lenient = await delivery.select(asText);
      session.notice(`${input.name}: its other columns are passed on as text, since not all have a certain type.`);
      return lenient;
    });
    const columns = typed.columns.map(({ type }, at) => ({ slot: `c${at}`, type }));
    const columnFor = (need: NeededColumn) => required(columns[wanted.indexOf(need)], 'a column of the events');
    let rows: Sql;
    const isOnlyForPrinting = context.purpose === 'print';
    if (isOnlyForPrinting) {
      session.notice(
        `The query cannot read ${input.name} from elsewhere: it expects those rows in a table named events.`,
      );
      const named = wanted.map(({ header }, at) => sql`${identifier(headers[header] ?? '')} as c${at}`);
      rows = sql`select ${list(named)} from events`;
    } else rows = await broughtTo(workspace, delivery, typed);
    return {
      rows,
      columnFor,
      isOnlyForPrinting,
      shown: passed.map((need) => ({ name: headers[need.header] ?? '', ...columnFor(need) })),
    };
  }
  return { name: input.name, headers, select };
}

/** Events in the history's own database are read in place, with their own types, so the printed query runs as it is. */
async function eventsInDatabase(context: ReadContext, source: string, how: EventReading): Promise<OpenEvents> {
  const { workspace, purpose } = context;
  const written = source.slice(source.indexOf(':') + 1);
  const relation = await tableRelation(
    workspace,
    source.startsWith('table:') ? { table: written } : { query: written },
  );
  async function select(needs: NeededColumn[], showsAll: boolean): Promise<TypedEvents> {
    // Times that are stored as text or as numbers must be parsed, as those of a file are.
    if (needs.some(({ role, header }) => role === 'time' && !isTime(relation.columns[header]?.type ?? 'text'))) {
      return (await deliveredEvents(context, source, how)).select(needs, showsAll);
    }
    const needed = await typedColumns(
      relation,
      needs.map(({ header }) => header),
      'n',
    );
    const all = async () =>
      purpose === 'store' ? typedColumns(relation, [...relation.columns.keys()], 'c') : passedColumns(relation);
    const shown = showsAll ? await all() : [];
    return {
      rows: selecting(relation, [...shown, ...needed]),
      shown,
      columnFor: (need) => required(needed[needs.indexOf(need)], 'a column of the events'),
    };
  }
  return { name: relation.name, headers: relation.columns.map(({ name }) => name), select };
}

export function openEvents(context: ReadContext, source: Source, how: EventReading): Promise<OpenEvents> {
  const isInDatabase = typeof source === 'string' && /^(table|query):/.test(source) && !how.options.sourceDb;
  return isInDatabase ? eventsInDatabase(context, source, how) : deliveredEvents(context, source, how);
}
