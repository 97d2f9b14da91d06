import { zoneOf } from '../../model/define.ts';
import { RirekiError } from '../../model/errors.ts';
import { findHeader, namesOf, settingsOf } from '../../model/headers.ts';
import { deletedName, isAmong, keyNames, roleOf } from '../../model/roles.ts';
import { listOf, type TableSettings } from '../../model/settings.ts';
import type { LoadOutcome, Refusal } from '../../model/summary.ts';
import { type Dating, datedCopies } from '../../sources/dated.ts';
import type { Delivery, Input } from '../../sources/delivery.ts';
import type { Workspace } from '../../sql/engine.ts';
import type { LoadOptions } from '../options.ts';
import type { Session } from '../session.ts';
import { loadInputs } from './many.ts';
import { IF_RENAMED, noSuchColumn } from './missing-columns.ts';
import { settingsFor } from './one.ts';
import { about, isRefusal } from './outcomes.ts';

/** What one call is to load. */
export interface LoadRequest {
  name: string;
  given: TableSettings;
  inputs: Input[];
  options: LoadOptions;
  /** Sees how many deliveries the inputs hold, before any is loaded. */
  checkCount?(deliveries: number): void;
}

/** Ends a load, before it has read anything, that finds its table to remember an as-of column. */
class RemembersAsOfColumn extends Error {}

/** An as-of that is given outright, or changes that have their own times, leave nothing for the column to say. */
function asOfColumn(settings: TableSettings, { asOf, delivery = settings.delivery }: LoadOptions): string | undefined {
  const isTimed = delivery === 'changes' && settings.time !== undefined;
  return asOf === undefined && !isTimed ? (settings.as_of ?? settings.source?.as_of) : undefined;
}

function datingOf({ headers }: Delivery, column: string, settings: TableSettings): Dating | undefined {
  const header = findHeader(headers, column, { settings, known: [] });
  if (header === undefined) return undefined;
  const own = settingsOf(settings, column);
  const special = [settings.time, settings.sequence, deletedName(settings)].flatMap(listOf);
  const isRead = (name: string) => roleOf(settings, name) !== undefined || isAmong(settings, name, special);
  return {
    header,
    text: { date_format: own.date_format ?? settings.date_format, time_unit: own.time_unit ?? settings.time_unit },
    content: headers.flatMap((name, at) => (isRead(name) ? [at] : [])),
  };
}

/** An input's dated copies. One that lacks a column which is only remembered is an ordinary delivery. */
async function split(session: Session, feed: LoadRequest, settings: TableSettings, input: Input, scratch: Workspace) {
  const column = String(asOfColumn(settings, feed.options));
  async function readIn(workspace: Workspace): Promise<Input[]> {
    const expectedHeaders = keyNames(settings).flatMap((key) => namesOf(settings, key));
    const whole = await input.open(
      session.reading(workspace, { settings, expectedHeaders, timezone: zoneOf(settings) }),
    );
    const dating = datingOf(whole, column, settings);
    if (dating) {
      const copies = await datedCopies(input, whole, dating);
      if (!copies.length) session.notice(`${input.name}: it has no rows, and so no extract to load.`);
      return copies;
    }
    if (!asOfColumn(feed.given, feed.options)) return [input];
    throw noSuchColumn(whole.headers, column, 'which is to give the as-of', `${IF_RENAMED}, or give --as-of.`);
  }
  return input.filtered ? session.read(readIn) : readIn(scratch);
}

/** Exports that overlap hold the same copy twice. */
async function distinct(copies: Input[]): Promise<Input[]> {
  const found = new Map<unknown, Input>();
  for (const copy of copies) {
    const identity = copy.asOf && copy.fingerprint ? `${copy.asOf.time} ${await copy.fingerprint()}` : copy;
    if (!found.has(identity)) found.set(identity, copy);
  }
  return [...found.values()];
}

async function* loadDated(session: Session, feed: LoadRequest): AsyncIterable<LoadOutcome> {
  const { name, given, inputs, options } = feed;
  // The rows outlive each load's turn, so they land apart from the target even if that is embedded.
  const scratch = await (await session.otherEngine(':memory:')).workspace();
  try {
    const settings = await session.read(async (_, catalog) => settingsFor(catalog, name, given, options));
    const copies: Input[] = [];
    const refusals: Refusal[] = [];
    for (const input of inputs) {
      try {
        copies.push(...(await split(session, feed, settings, input, scratch)));
      } catch (cause) {
        const error = about(input, cause);
        if (!isRefusal(error)) throw error;
        refusals.push({ table: name, source: input.name, status: 'refused', error });
      }
    }
    const deliveries = await distinct(copies);
    feed.checkCount?.(deliveries.length + refusals.length);
    yield* refusals;
    yield* loadInputs(session, name, given, deliveries, options);
  } finally {
    await scratch.close();
    for (const input of inputs) await input.dispose?.();
  }
}

/**
 * Loads the deliveries that some inputs hold: one each or, by an as-of column, one for each date. The usual load has no
 * such column, and must not pay a read of the catalog to learn that; so it starts, and is turned back if there is one.
 */
export async function* loadFeed(session: Session, feed: LoadRequest): AsyncIterable<LoadOutcome> {
  const { name, options } = feed;
  const given = options.asOfColumn === undefined ? feed.given : { ...feed.given, as_of: options.asOfColumn };
  if (options.asOfColumn !== undefined && !asOfColumn(given, options)) {
    throw new RirekiError(
      'usage',
      '--as-of-column dates extracts: it does not go with --as-of, or with timed changes.',
    );
  }
  if (asOfColumn(given, options)) return yield* loadDated(session, { ...feed, given });
  function onSettings(settings: TableSettings): void {
    if (asOfColumn(settings, options) && !feed.inputs.some(({ resumeFrom }) => resumeFrom))
      throw new RemembersAsOfColumn();
  }
  feed.checkCount?.(feed.inputs.length);
  try {
    yield* loadInputs(session, name, given, feed.inputs, { ...options, onSettings });
  } catch (error) {
    if (!(error instanceof RemembersAsOfColumn)) throw error;
    yield* loadDated(session, feed);
  }
}
