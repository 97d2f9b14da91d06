import { RirekiError, required } from '../../model/errors.ts';
import { sameName } from '../../model/settings.ts';
import { isTime } from '../../model/types.ts';
import { quoted } from '../../model/words.ts';
import type { EventColumn } from '../../queries/events.ts';
import type { ReportColumn } from '../../queries/report.ts';
import { broughtTo, type ColumnRequest } from '../../sources/delivery.ts';
import { tableRelation } from '../../sources/table.ts';
import { identifier, list, type Sql, sql } from '../../sql/fragment.ts';
import { noRows } from '../../sql/patch.ts';
import { inputOf } from '../load/inputs.ts';
import type { Source } from '../options.ts';
import type { ReadContext } from './context.ts';
import { passedColumns, selecting, typedColumns } from './in-database.ts';
import type { EventOptions } from './options.ts';

/** A column that a read compares or adds up. */
export type Need = Pick<ColumnRequest, 'header' | 'role' | 'type'>;

export interface Selection {
  rows: Sql;
  /** Every column of the events, if they were asked for. */
  shown: ReportColumn[];
  columnFor(need: Need): EventColumn;
  /** `rows` is for printing, and cannot be run here. */
  isStandIn?: boolean;
}

/** Events, opened and not yet typed. */
export interface Events {
  name: string;
  headers: string[];
  /** With no rows, some sources name no columns: any that is asked for is then added to `headers`. */
  isBlank?: boolean;
  select(needs: Need[], showsAll: boolean): Promise<Selection>;
}

interface Opening {
  options: EventOptions;
  /** Names that the events should have among their columns. */
  expectedHeaders: string[];
  zone: string;
}

/** The place of the first of these names that the events have. */
export function headerOf({ name, headers, isBlank }: Events, names: string[], remedy: string): number {
  const exact = headers.indexOf(names[0] ?? '');
  const places = names.map((wanted) => headers.findIndex((header) => sameName(header, wanted)));
  const place = exact >= 0 ? exact : places.find((found) => found >= 0);
  if (place !== undefined) return place;
  if (isBlank) return headers.push(names[0] ?? '') - 1;
  const columns = `Its columns are: ${headers.join(', ')}.`;
  throw new RirekiError('not_found', `${name} has no column ${quoted(names[0] ?? '')}. ${columns} ${remedy}`);
}

function noEvents(name: string): Events {
  const headers: string[] = [];
  const columnAt = (header: number) => ({ slot: `c${header}`, type: 'unknown' as const });
  const select = async (): Promise<Selection> => ({
    rows: noRows(headers.map((_, header) => ({ name: `c${header}`, type: 'unknown' }))),
    shown: headers.map((name, header) => ({ name, ...columnAt(header) })),
    columnFor: ({ header }) => columnAt(header),
  });
  return { name, headers, isBlank: true, select };
}

/** Events from a file, from objects or from another database: typed as a load would, and brought to the target. */
async function deliveredEvents(
  context: ReadContext,
  source: Source,
  { options, expectedHeaders, zone }: Opening,
): Promise<Events> {
  const { session, workspace } = context;
  const { settings = {}, sourceDb } = options;
  const input = await inputOf(session, source, { sourceDb });
  context.defer(() => input.dispose?.());
  const reading = session.reading(workspace, { settings, expectedHeaders, timezone: zone });
  context.defer(reading.close);
  const delivery = await input.open(reading);
  const { headers } = delivery;
  if (!headers.length) return noEvents(input.name);
  async function select(needs: Need[], showsAll: boolean): Promise<Selection> {
    const passed = (showsAll ? headers : []).map(
      (_, header): Need => needs.find((need) => need.header === header) ?? { header, role: 'value' },
    );
    const wanted = [...new Set([...passed, ...needs])];
    const requests = wanted.map((need) => ({ ...need, name: headers[need.header] ?? '', text: settings }));
    const typed = await delivery.select(requests).catch(async (error: unknown) => {
      if (!(error instanceof RirekiError) || !['bad_input', 'bad_value'].includes(error.code)) throw error;
      // A column that is only passed on need not be understood. If the fault is elsewhere, it comes again.
      const asText = requests.map((request, at) =>
        needs.some((need) => need === wanted[at]) ? request : { ...request, type: 'text' as const, declared: true },
      );
      const lenient = await delivery.select(asText);
      session.notice(`${input.name}: its other columns are passed on as text, since not all have a certain type.`);
      return lenient;
    });
    const columns = typed.columns.map(({ type }, at) => ({ slot: `c${at}`, type }));
    const columnFor = (need: Need) => required(columns[wanted.indexOf(need)], 'a column of the events');
    let rows: Sql;
    const isStandIn = context.purpose === 'print';
    if (isStandIn) {
      session.notice(
        `The query cannot read ${input.name} from elsewhere: it expects those rows in a table named events.`,
      );
      const standIns = wanted.map(({ header }, at) => sql`${identifier(headers[header] ?? '')} as c${at}`);
      rows = sql`select ${list(standIns)} from events`;
    } else rows = await broughtTo(workspace, delivery, typed);
    return {
      rows,
      columnFor,
      isStandIn,
      shown: passed.map((need) => ({ name: headers[need.header] ?? '', ...columnFor(need) })),
    };
  }
  return { name: input.name, headers, select };
}

/** Events in the target database are read where they are, with their own types, so that the query runs anywhere. */
async function residentEvents(context: ReadContext, source: string, opening: Opening): Promise<Events> {
  const { workspace, purpose } = context;
  const written = source.slice(source.indexOf(':') + 1);
  const relation = await tableRelation(
    workspace,
    source.startsWith('table:') ? { table: written } : { query: written },
  );
  async function select(needs: Need[], showsAll: boolean): Promise<Selection> {
    // Times that are kept as text or as numbers need the care that a file's get.
    if (needs.some(({ role, header }) => role === 'time' && !isTime(relation.columns[header]?.type ?? 'text'))) {
      return (await deliveredEvents(context, source, opening)).select(needs, showsAll);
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

export function openEvents(context: ReadContext, source: Source, opening: Opening): Promise<Events> {
  const isResident = typeof source === 'string' && /^(table|query):/.test(source) && !opening.options.sourceDb;
  return isResident ? residentEvents(context, source, opening) : deliveredEvents(context, source, opening);
}
